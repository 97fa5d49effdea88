import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import shared_rows
from vrquery import QueryError, compare_labels, parse
from vrquery.language import query as q
from vrquery.language.library import Library, built_in_types
from vrquery.markers.vocabulary import identify, marker_key, spellings


def test_labels_as_papers_print_them():
    for row in shared_rows("label-forms.tsv"):
        if row["scale"] == "error":
            with pytest.raises(QueryError) as refusal:
                parse(row["text"])
            assert refusal.value.span, row
            continue
        query = parse(row["text"])
        assert query.scale == row["scale"], row
        pairs = [pair.split("=") for pair in row["terms"].split()]
        expected = [(identify(name).name, float(score)) for name, score in pairs]
        assert not pairs or [(term.marker, term.score) for term in query.terms] == expected


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("sox2 +7, S100b+4.50 and pNF-κB+0", "SOX2+7 S100B+4.5 p-NFkB+0"),
        ("Granzyme B+4 cd279+1", '"Granzyme B"+4 PD-1+1'),
        ("CD3+4-1BB+", "CD3+ 4-1BB+"),
        ("Ly6G-Ly6C+", "Ly-6G- Ly-6C+"),
        ("CD3-LOX-1+", "CD3- LOX-1+"),
        ("CD45-1 SOX1-7", "relative: CD45-1 SOX1-7"),
        ("▲CD4+6 ▼None", "relative: CD4+6"),
        ("CD3-positive, CD8 neg, CD38++ CD127-/lo", "CD3+ CD8- CD38hi CD127lo/-"),
        ("Calibrated: CD3+9 CD8-", "calibrated: CD3+9 CD8-"),
        ('Xyzzy+2 "Foo-8"+1', '"Xyzzy"+2 "Foo-8"+1'),
        ("[Treg] and PD-1+! * 2 ≥ 70", "[Treg] PD-1+!*2 >= 70"),
        ("(CD3+) AND NOT [B cell] or [x]", "((CD3+) and not [B cell]) or [x]"),
        ("[a] beats [b] by 5 of CD3+", "[a] beats [b] by 5 of (CD3+)"),
        (
            'CD3+ where age>=60 and a not in (x,"y z")',
            'CD3+ where age >= 60 and a not in (x, "y z")',
        ),
    ],
)
def test_canonical_text(text, canonical):
    assert parse(text).text == canonical


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("SOX2+11", "+11", "from -10 to 10"),
        ("SOX2+7 GFAP", "GFAP", "Expected a score, sign or level"),
        ("CD3+ Tim-3", "Tim-3", "Expected a score"),
        ("SOX2+7 GFAP-", "GFAP-", "different scales"),
        ("CD279+2 PD-1+5", "PD-1+5", "already has"),
        ("SOX2+7 +4", "+4", "Expected a marker"),
        ("SOX2+6,5", "5", "Decimals take a point"),
        ("CD3+ Xyzzy-8", "Xyzzy-8", '"Xyzzy-8"+ or "Xyzzy"-8'),
        ("Foo-CD3+", "Foo-CD3", "two ways"),
        ("Cytokeratin-7", "Cytokeratin-7", "two ways"),
        ("CD4+ T cell", "T", "[cell type]"),
        ("CD3+ or CD4+", "CD3+", "parentheses"),
        ("delta: CD3+2", "delta:", "not a search"),
        ("absolute: CD3-2", "CD3-2", "cannot be negative"),
        ("▲CD3+2 ▼CD4+2", "CD4+2", "contradicts"),
        ("CD3+ >= 101", "101", "threshold"),
        ("CD3+ where age > old", "old", "number"),
        ("(CD3+", "", "Expected ')'"),
        ("(" * 40, "(", "nest at most"),
    ],
)
def test_errors_mark_the_place_and_the_cause(text, place, cause):
    with pytest.raises(QueryError, match=re.escape(cause)) as refusal:
        parse(text)
    assert text[slice(*refusal.value.span)] == place


@pytest.mark.parametrize(("text", "cause"), [(" ", "empty"), ("CD3+ " * 5000, "limit")])
def test_empty_and_oversized_queries(text, cause):
    with pytest.raises(QueryError, match=cause):
        parse(text)


def test_queries_are_frozen():
    with pytest.raises(ValueError, match="frozen"):
        parse("CD3+").terms[0].score = 1


KNOWN = sorted({marker.name for _, marker in spellings()})
markers = st.sampled_from([*KNOWN, "Foo-8", "Xy1", "and", "a b", "UP", "Zlo", "p-Qq"])
thresholds = st.integers(0, 1000).map(lambda n: n / 10)
words = st.text('ab 1."(é=,', max_size=4) | st.sampled_from(["and", "in", "not"])


@st.composite
def labels(draw):
    scale = draw(st.sampled_from(q.SCALES))
    parts = []
    for marker in draw(st.lists(markers, min_size=1, max_size=6, unique_by=marker_key)):
        level = draw(st.sampled_from([None, *q.LEVEL_SCORES])) if scale == "calibrated" else None
        score = draw(st.integers(-20 if scale == "relative" else 0, 20)) / 2
        extras = {"required": draw(st.booleans()), "weight": draw(st.sampled_from([1, 0.25, 3]))}
        parts.append(
            q.Term(marker=marker, score=q.LEVEL_SCORES.get(level, score), level=level, **extras)
        )
    if len(parts) > 2 and draw(st.booleans()):
        parts = [
            q.Choice(options=((parts[0],), tuple(parts[1:-1]))),
            parts[-1],
            q.TypeName(name="T cell"),
        ]
    return q.Label(parts=tuple(parts), scale=scale, threshold=draw(st.none() | thresholds))


selections = st.recursive(
    labels() | st.just(q.Label(parts=(q.TypeName(name="CD4+ T cell"),))),
    lambda inner: (
        st.builds(q.Negation, operand=inner)
        | st.builds(q.Contest, winner=inner, rival=inner, margin=thresholds)
        | st.builds(
            q.Combination, operator=st.sampled_from(["and", "or"]), operands=st.tuples(inner, inner)
        )
    ),
    max_leaves=4,
)
filters = st.builds(
    q.Filter, column=words, operator=st.sampled_from(["=", "not in"]), values=st.tuples(words)
)


@given(selections, st.none() | selections, st.lists(filters, max_size=2))
def test_printing_then_parsing_gives_the_same_query(selection, denominator, conditions):
    query = q.Query(selection=selection, denominator=denominator, filters=tuple(conditions))
    assert parse(query.text) == query


def test_every_marker_prints_and_parses_with_every_value():
    values = [(score, level) for level, score in q.LEVEL_SCORES.items()] + [(-1, None), (2, None)]
    for before, marker in zip(KNOWN[1:], KNOWN, strict=False):
        for score, level in values:
            terms = tuple(
                q.Term(marker=name, score=score, level=level) for name in (before, marker)
            )
            query = q.Query(
                selection=q.Label(parts=terms, scale="calibrated" if level else "relative")
            )
            assert parse(query.text) == query


@given(
    st.lists(
        st.sampled_from([*'+-()[]{}",!*:.▲▼ 17/²', "CD3", "PD", "hi", "and", "where", "of", ">="])
    )
)
def test_any_text_parses_or_gives_our_error(pieces):
    with contextlib.suppress(QueryError):
        query = parse("".join(pieces))
        assert parse(query.text) == query


def test_library_is_sound():
    types = built_in_types()
    names = {one.name for one in types}
    assert len(names) == len(types) >= 60
    for one in types:
        label = Library().expand(parse(f"[{one.name}]").selection)
        assert all(term.known for term in q.terms_in(label.parts)), one
        assert one.parent in names | {""}
        assert one.species in ("human", "mouse", "both")


def test_library_uses_real_ontology_terms():
    assert {one.ontology for one in built_in_types()} <= {
        row["id"] for row in shared_rows("cell-ontology.tsv")
    }


def test_own_names_extend_and_cannot_loop():
    def expand(text, **own):
        return q.Query(selection=Library(own).expand(parse(text).selection)).text

    assert expand("[gnp]") == "SOX2+7 S100B+4 GFAP+1 p-NFkB+0 >= 83"
    assert expand("[Leukocyte] CD3+", Leukocyte="[Leukocyte] CD31-") == "CD45+ CD31- CD3+"
    assert expand("[CD4+ T cells]") == expand("[CD4 T cell]")
    with pytest.raises(QueryError, match="defined by itself"):
        expand("[a]", a="[b]", b="[a] CD3+")
    with pytest.raises(QueryError, match="mixes"):
        expand("[GNP] CD3+")
    with pytest.raises(QueryError, match="at most 2000"):
        expand("[n0]", **{f"n{n}": f"[n{n + 1}] " * 9 for n in range(9)}, n9="CD3+")


def test_comparing_labels():
    found = compare_labels("▲CD4+6 ▼CD8-4 CD3-1", "relative: CD4+2 CD8-1 CD19+3")
    assert found.delta == {"CD4": 4, "CD8": -3}
    assert found.similarity == pytest.approx(100 - 100 * 12.5**0.5 / 20)
    assert found.unshared == ("CD3", "CD19")
