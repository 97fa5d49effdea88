"""Text to typed queries."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, cast

from lark import Token, Transformer, Tree, UnexpectedToken, v_args
from lark.exceptions import VisitError

from vrquery.errors import QueryError
from vrquery.language.query import (
    LEVEL_SCORES,
    Choice,
    Combination,
    Contest,
    Filter,
    Label,
    Level,
    Negation,
    Operator,
    Part,
    Query,
    Scale,
    Selection,
    Term,
    TypeName,
    terms_in,
)
from vrquery.language.scanner import Scanner, grammar
from vrquery.markers.vocabulary import identify, marker_key

LONGEST_QUERY = 20_000
DEEPEST_NESTING = 16
HEAVIEST_WEIGHT = 100

Span = tuple[int, int]

_NESTING = {"_OPEN": 1, "_OPEN_CHOICE": 1, "_CLOSE": -1, "_CLOSE_CHOICE": -1}
_LEVEL_WORDS: tuple[tuple[str, Level], ...] = (
    (r"/", "lo/-"),
    (r"\+\+|hi|bright", "hi"),
    (r"\+|pos", "+"),
    (r"dim", "dim"),
    (r"int|mid|med", "int"),
    (r"lo", "lo"),
    (r"", "-"),
)


def parse(text: str) -> Query:
    """Read a label or a longer query.

    >>> parse("sox2 +7, S100b+4 and pNF-κB+0").text
    'SOX2+7 S100B+4 p-NFkB+0'
    """
    return parse_with_spans(text)[0]


def parse_with_spans(text: str) -> tuple[Query, dict[str, Span]]:
    """Also gives where each marker, type and column name stands in the text."""
    if len(text) > LONGEST_QUERY:
        raise QueryError(f"The query has {len(text)} characters; the limit is {LONGEST_QUERY}.")
    if not text.strip():
        raise QueryError("The query is empty. Try a label: SOX2+7 GFAP+1, or CD3+ CD8-.", text)
    builder = _Builder(text)
    try:
        return builder.transform(_tree(text)), builder.spans
    except VisitError as error:
        raise error.orig_exc from None


def _tree(text: str) -> Tree[Token]:
    scanner, parser = Scanner(text), grammar().parse_interactive()
    depth, token = 0, None
    try:
        while token := scanner.next_token(parser.choices()):
            depth += _NESTING.get(token.type, 0)
            if depth > DEEPEST_NESTING:
                message = f"A query can nest at most {DEEPEST_NESTING} deep."
                raise QueryError(message, text, _span(token))
            parser.feed_token(token)
        return cast(Tree[Token], parser.feed_eof())
    except UnexpectedToken as error:
        raise scanner.unexpected(error.expected, _span(token)[0] if token else len(text)) from None


def _span(first: Token, last: Token | None = None) -> Span:
    return first.start_pos or 0, (last or first).end_pos or 0


def _unquoted(token: Token) -> str:
    return token[1:-1].replace('""', '"') if token.type == "QUOTED" else str(token)


@v_args(inline=True)
class _Builder(Transformer[Token, Query]):
    """One method per rule of the grammar."""

    def __init__(self, text: str) -> None:
        super().__init__(visit_tokens=False)
        self.spans: dict[str, Span] = {}
        self._text = text
        self._term_spans: dict[int, Span] = {}
        self._grouped: set[int] = set()

    def _fail(self, message: str, where: Token | Term) -> NoReturn:
        span = _span(where) if isinstance(where, Token) else self._term_spans[id(where)]
        raise QueryError(message, self._text, span)

    def _number(self, token: Token, what: str, low: float, high: float) -> float:
        value = float(token.partition("±")[0].replace("−", "-")) + 0.0
        if not low <= value <= high:
            self._fail(f"Expected a {what} from {low} to {high}, but found {token}.", token)
        return value

    def query(self, selection: Selection, denominator: Selection | None, filters: Any) -> Query:
        return Query(selection=selection, denominator=denominator, filters=filters or ())

    def selection(self, *operands: Selection) -> Combination:
        return Combination(operator="or", operands=self._operands(operands))

    def both(self, *operands: Selection) -> Combination:
        return Combination(operator="and", operands=self._operands(operands))

    def negated(self, operand: Selection) -> Negation:
        return Negation(operand=self._operands([operand])[0])

    def contest(self, winner: Selection, rival: Selection, margin: Token | None) -> Contest:
        self._operands([winner, rival])
        points = self._number(margin, "margin", 0, 100) if margin else 0
        return Contest(winner=winner, rival=rival, margin=points)

    def group(self, selection: Selection) -> Selection:
        self._grouped.add(id(selection))
        return selection

    def _operands(self, operands: Sequence[Selection]) -> tuple[Selection, ...]:
        for operand in operands:
            if isinstance(operand, Label) and id(operand) not in self._grouped:
                for term in terms_in(operand.parts):
                    self._fail(
                        "Put parentheses around each label that and, or, not or beats applies "
                        "to, as in (CD3+ CD4+) or (CD3+ CD8+).",
                        term,
                    )
        return tuple(operands)

    def label(
        self, named: Token | None, body: tuple[tuple[Part, ...], bool], threshold: Token | None
    ) -> Label:
        parts, has_arrows = body
        self._check_no_repeats(parts, set())
        scale = named.rstrip(": ").lower() if named else None
        if named and scale == "delta":
            self._fail("Delta MEM is a difference between two labels, not a search.", named)
        if named and has_arrows and scale != "relative":
            self._fail("The ▲ ▼ layout is for relative labels.", named)
        terms = list(terms_in(parts))
        scale = "relative" if has_arrows else scale
        return Label(
            parts=parts,
            scale=self._scale(terms, cast(Scale | None, scale)),
            threshold=self._number(threshold, "threshold", 0, 100) if threshold else None,
        )

    def _scale(self, terms: list[Term], named: Scale | None) -> Scale | None:
        described = [term for term in terms if term.level]
        scored = [term for term in terms if not term.level]
        negative = [term for term in scored if term.score < 0]
        if described and named != "calibrated" and (scored or named):
            self._fail(
                "Scores (CD3+7) and signs or levels (CD3+, CD3hi) are on different scales. "
                "Use one kind in a label.",
                scored[0] if terms[0].level and scored else described[0],
            )
        if negative and named not in (None, "relative"):
            self._fail(f"A score on the {named} scale cannot be negative.", negative[0])
        if named or not terms:
            return named
        return "calibrated" if described else "relative" if negative else "absolute"

    def _check_no_repeats(self, parts: Iterable[Part], outer: set[str]) -> set[str]:
        seen = set(outer)
        for part in parts:
            if isinstance(part, Choice):
                seen = seen.union(*(self._check_no_repeats(one, seen) for one in part.options))
            elif isinstance(part, Term):
                if marker_key(part.marker) in seen:
                    self._fail(f"This names {part.marker}, which the label already has.", part)
                seen.add(marker_key(part.marker))
        return seen

    def parts(self, *parts: Part) -> tuple[tuple[Part, ...], bool]:
        return parts, False

    def side(self, body: tuple[tuple[Part, ...], bool] = ((), False)) -> tuple[Part, ...]:
        return body[0]

    def arrows(
        self, up: tuple[Part, ...], down: tuple[Part, ...] | None
    ) -> tuple[tuple[Part, ...], bool]:
        for side, direction in ((up, 1), (down or (), -1)):
            for term in terms_in(side):
                if term.score * direction < 0 and not term.level:
                    self._fail("This score's sign contradicts its side of the ▲ ▼ layout.", term)
        if not up and not down:
            raise QueryError("The label has no markers.", self._text, (0, len(self._text)))
        return (*up, *(down or ())), True

    def arrows_down(self, down: tuple[Part, ...]) -> tuple[tuple[Part, ...], bool]:
        return self.arrows((), down)

    def term(self, name: Token, value: Token, required: Token | None, weight: Token | None) -> Term:
        if not marker_key(name):
            self._fail("Expected a marker's name between the quotes.", name)
        level = None
        if value.type != "SCORE":
            level = next(one for word, one in _LEVEL_WORDS if re.search(word, value.lower()))
        term = Term(
            marker=identify(_unquoted(name)).name,
            score=LEVEL_SCORES[level] if level else self._number(value, "score", -10, 10),
            level=level,
            required=bool(required),
            weight=self._number(weight, "weight", 0.01, HEAVIEST_WEIGHT) if weight else 1,
        )
        self._term_spans[id(term)] = _span(name, value)
        self.spans.setdefault(term.marker, _span(name))
        return term

    def choice(self, *options: tuple[tuple[Part, ...], bool]) -> Choice:
        return Choice(options=tuple(parts for parts, _ in options))

    def type_name(self, token: Token) -> TypeName:
        name = " ".join(token[1:-1].split())
        if not name:
            self._fail("Expected a cell type's name between the brackets.", token)
        self.spans.setdefault(name, _span(token))
        return TypeName(name=name)

    def filters(self, *filters: Filter) -> tuple[Filter, ...]:
        return filters

    def filter(self, column: Token, operator: Token, *values: Token) -> Filter:
        self.spans.setdefault(_unquoted(column), _span(column))
        if operator[0] in "<>" and not re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", values[0]):
            self._fail(f"Expected a number after {operator}.", values[0])
        return Filter(
            column=_unquoted(column),
            operator=cast(Operator, " ".join(operator.lower().replace("==", "=").split())),
            values=tuple(map(_unquoted, values)),
        )
