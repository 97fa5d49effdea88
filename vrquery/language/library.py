"""Named labels: the built-in cell types, and the user's own."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from vrquery.errors import InputError, QueryError, did_you_mean
from vrquery.language.parser import DEEPEST_NESTING, parse
from vrquery.language.query import (
    Choice,
    Combination,
    Contest,
    Label,
    Negation,
    Part,
    Scale,
    Selection,
    TypeName,
)
from vrquery.markers.vocabulary import marker_key
from vrquery.model import Frozen
from vrquery.resources import read_rows

MOST_EXPANDED_PARTS = 2000


class CellType(Frozen):
    name: str
    label: str
    species: str = "both"
    parent: str = ""
    ontology: str = ""
    aliases: tuple[str, ...] = ()
    source: str = "user"

    def occurs_in(self, species: str) -> bool:
        """A dataset of unknown species is taken to be human, as most are."""
        return self.species in ("both", "mouse" if species == "mouse" else "human")


def check_label_name(name: str) -> None:
    if not re.fullmatch(r"[^\[\]\n]{1,200}", name) or not name.strip():
        raise InputError(f"A label's name is one line without brackets, unlike '{name}'.")


def type_key(name: str) -> str:
    """`CD4+ T cells` is `CD4 T cell`, but `IgM- B` is not `IgM+ B`."""
    signed = re.sub(r"[-−](?=\s|$)", " neg", name.lower()).replace("ï", "i")
    return marker_key(re.sub(r"(?<=\S)\s+cells?$|(?<=[a-z]{3})s$", "", signed)) or name


@cache
def built_in_types() -> tuple[CellType, ...]:
    return tuple(
        CellType.model_validate(row | {"aliases": [*filter(None, row["aliases"].split("|"))]})
        for row in read_rows("labels/cell-types.tsv")
    )


class Library:
    """The user's names come first. Built-in types are never changed by them."""

    def __init__(self, own: Mapping[str, str] | None = None) -> None:
        self._own = {
            type_key(name): CellType(name=name, label=text) for name, text in (own or {}).items()
        }

    def types(self) -> list[CellType]:
        built_in = [one for one in built_in_types() if type_key(one.name) not in self._own]
        return [*self._own.values(), *built_in]

    def expand(self, selection: Selection) -> Selection:
        """The selection with every name replaced by what it stands for."""
        return _Expansion(self._own).selection(selection, ())


@cache
def _built_in_by_key() -> dict[str, CellType]:
    return {type_key(name): one for one in built_in_types() for name in (one.name, *one.aliases)}


@lru_cache(maxsize=1024)
def definition(text: str) -> Selection:
    query = parse(text)
    if query.filters or query.denominator:
        raise QueryError(
            "A named label cannot have 'where' or 'of'. Add those when searching.", text
        )
    return query.selection


class UnknownTypeError(QueryError):
    def __init__(self, name: str, known: Iterable[CellType]) -> None:
        from vrquery.markers.suggest import suggest_phrases

        found = [f"[{one}]" for one in suggest_phrases(name, (one.name for one in known))]
        super().__init__(
            f"There is no cell type [{name}].{did_you_mean(found)} `vrquery labels` lists them.",
            suggestions=found,
        )
        self.name = name


class _Expansion:
    """`path` is the chain of types being expanded."""

    def __init__(self, own: Mapping[str, CellType]) -> None:
        self._own = own
        self._parts_seen = 0

    def selection(self, selection: Selection, path: tuple[CellType, ...]) -> Selection:
        match selection:
            case Combination():
                operands = tuple(self.selection(one, path) for one in selection.operands)
                return selection.model_copy(update={"operands": operands})
            case Negation():
                return Negation(operand=self.selection(selection.operand, path))
            case Contest():
                sides = {
                    side: self.selection(getattr(selection, side), path)
                    for side in ("winner", "rival")
                }
                return selection.model_copy(update=sides)
            case Label(parts=(TypeName() as only,), threshold=None, scale=None):
                return self._named(only.name, path)
        scales = {selection.scale} - {None}
        parts = self._parts(selection.parts, path, scales)
        if len(scales) > 1:
            raise QueryError(
                f"This label mixes the {' and '.join(sorted(map(str, scales)))} scales."
            )
        return Label(parts=parts, scale=scales.pop(), threshold=selection.threshold)

    def _named(self, name: str, path: tuple[CellType, ...]) -> Selection:
        key = type_key(name)
        in_built_in = bool(path) and path[-1].source != "user"
        own = None if in_built_in else self._own.get(key)
        # A user's `B cell: [B cell] CD20+` extends the built-in type of that name.
        found = (_built_in_by_key().get(key) if own in path else None) or own
        found = found or _built_in_by_key().get(key)
        if found is None:
            raise UnknownTypeError(name, [*self._own.values(), *built_in_types()])
        if found in path or len(path) > DEEPEST_NESTING:
            raise QueryError(f"[{found.name}] is defined by itself, or by too many other names.")
        return self.selection(definition(found.label), (*path, found))

    def _parts(
        self, parts: Iterable[Part], path: tuple[CellType, ...], scales: set[Scale | None]
    ) -> tuple[Part, ...]:
        expanded: list[Part] = []
        for part in parts:
            if isinstance(part, TypeName):
                named = self._named(part.name, path)
                if not isinstance(named, Label):
                    raise QueryError(
                        f"[{part.name}] combines labels, so it takes no terms or threshold. "
                        f"Write [{part.name}] and (...)."
                    )
                scales.add(named.scale)
                expanded += named.parts
            elif isinstance(part, Choice):
                options = tuple(self._parts(option, path, scales) for option in part.options)
                expanded.append(Choice(options=options))
            else:
                expanded.append(part)
            self._parts_seen += 1
            if self._parts_seen > MOST_EXPANDED_PARTS:
                raise QueryError(f"A query can have at most {MOST_EXPANDED_PARTS} terms in all.")
        return tuple(expanded)
