"""The typed form of a query."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from vrquery.markers.vocabulary import identify
from vrquery.model import Frozen

Scale: TypeAlias = Literal["absolute", "relative", "calibrated"]
Level: TypeAlias = Literal["+", "-", "hi", "int", "dim", "lo", "lo/-"]
Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in"]

SCALES: tuple[Scale, ...] = ("absolute", "relative", "calibrated")
# Where each level sits on the calibrated scale. Searches use ranges around these.
LEVEL_SCORES: dict[Level, float] = {
    "+": 10, "-": 0, "hi": 10, "int": 7, "dim": 7, "lo": 5, "lo/-": 0,
}  # fmt: skip


class Term(Frozen):
    """One marker with a score, or with a sign or word (`level`) in a description."""

    marker: str
    score: float
    level: Level | None = None
    required: bool = False
    weight: float = 1

    @property
    def known(self) -> bool:
        """Whether the vocabulary has this marker."""
        return identify(self.marker).known


class TypeName(Frozen):
    """A label from the library or the catalog, by name."""

    name: str


class Choice(Frozen):
    """Alternatives. Each panel uses the first one that it can answer."""

    options: tuple[tuple["Part", ...], ...]


Part: TypeAlias = Term | TypeName | Choice


class Label(Frozen):
    """What a cell looks like. `scale` is None when only the named types can tell."""

    parts: tuple[Part, ...]
    scale: Scale | None = None
    threshold: float | None = None


class Combination(Frozen):
    operator: Literal["and", "or"]
    operands: tuple["Selection", ...]


class Negation(Frozen):
    operand: "Selection"


class Contest(Frozen):
    """Cells that match `winner` and are `margin` points more similar to it than to `rival`."""

    winner: "Selection"
    rival: "Selection"
    margin: float = 0


Selection: TypeAlias = Label | Combination | Negation | Contest


class Filter(Frozen):
    """A condition on `dataset`, `platform`, `species`, `sample` or a metadata column."""

    column: str
    operator: Operator
    values: tuple[str, ...]


class Query(Frozen):
    selection: Selection
    denominator: Selection | None = None
    filters: tuple[Filter, ...] = ()

    @property
    def text(self) -> str:
        """The canonical text, which parses back to this query."""
        from vrquery.language.printer import print_query

        return print_query(self)

    @property
    def scale(self) -> Scale | None:
        """The scale of the first label."""
        return next(labels_in(self.selection)).scale

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms of the first label, those of all its alternatives included."""
        return tuple(terms_in(next(labels_in(self.selection)).parts))

    @property
    def labels(self) -> tuple[Label, ...]:
        below = labels_in(self.denominator) if self.denominator else ()
        return (*labels_in(self.selection), *below)

    def summary(self) -> dict[str, Any]:
        """The text, scale and terms as plain data, with built-in cell types spelled out."""
        from vrquery.language.library import Library, UnknownTypeError

        try:
            spelled = Query(selection=Library().expand(self.selection))
        except UnknownTypeError:  # a catalog may know it
            spelled = self
        terms = [term.model_dump() | {"known": term.known} for term in spelled.terms]
        return {"scale": spelled.scale, "text": self.text, "terms": terms}

    def __str__(self) -> str:
        return self.text


def operands_of(selection: Selection) -> tuple[Selection, ...]:
    match selection:
        case Combination():
            return selection.operands
        case Negation():
            return (selection.operand,)
        case Contest():
            return selection.winner, selection.rival
    return ()


def labels_in(selection: Selection) -> Iterator[Label]:
    if isinstance(selection, Label):
        yield selection
    for operand in operands_of(selection):
        yield from labels_in(operand)


def terms_in(parts: tuple[Part, ...]) -> Iterator[Term]:
    for part in parts:
        if isinstance(part, Term):
            yield part
        elif isinstance(part, Choice):
            for option in part.options:
                yield from terms_in(option)
