"""Fits a label to one panel: which channels answer it, or why the panel cannot."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from vrquery.datasets import Dataset
from vrquery.language.printer import print_selection
from vrquery.language.query import Choice, Label, Part, Scale, Term
from vrquery.markers.vocabulary import marker_key, stand_ins
from vrquery.search.rules import DEFINING_SCORE, LONGEST_SHORT_LABEL, Rule, is_negative, make_rule

_FEWEST_SHARED_MARKERS = 5


class Panel:
    """The markers that a group of samples has."""

    def __init__(self, info: Dataset, missing: Collection[str] = ()) -> None:
        self.info = info
        present = {slot: name for slot, name in enumerate(info.marker_names) if name not in missing}
        self.names = list(present.values())
        self._slots = {marker_key(name): slot for slot, name in present.items()}
        self._pools = {
            marker_key(member): slot
            for slot, name in present.items()
            if "|" in name
            for member in name.split("|")
        }

    def slot_for(self, term: Term, scale: Scale) -> int | None:
        """A pool is dark only if all its members are, so it can answer for a negative term."""
        if (slot := self._slots.get(marker_key(term.marker))) is not None:
            return slot
        for name in stand_ins(term.marker, self.info.species):
            if (slot := self._slots.get(marker_key(name))) is not None:
                return slot
        return self._pools.get(marker_key(term.marker)) if is_negative(term, scale) else None

    def pool_with(self, marker: str) -> str | None:
        slot = self._pools.get(marker_key(marker))
        return None if slot is None else self.info.markers[slot].name


@dataclass(frozen=True)
class BoundLabel:
    """`rule` is None when the panel cannot answer, and `reason` says why."""

    used: tuple[tuple[Term, int], ...]
    missing: tuple[str, ...]
    rule: Rule | None
    reason: str = ""

    @property
    def text(self) -> str:
        """The label as it was searched."""
        scale = self.rule.scale if self.rule else None
        label = Label(parts=tuple(term for term, _ in self.used), scale=scale)
        return print_selection(label) if self.rule else ""


def bind(label: Label, panel: Panel, threshold: float | None = None) -> BoundLabel:
    """`label` must be expanded. `threshold` overrides the label's own."""
    scale = label.scale or "absolute"
    # A later term overrides an earlier one, as when a named type is extended.
    terms = list({marker_key(t.marker): t for t in _chosen(label.parts, panel, scale)}.values())
    slots = [(term, panel.slot_for(term, scale)) for term in terms]
    used = tuple((term, slot) for term, slot in slots if slot is not None)
    lacking = [term for term, slot in slots if slot is None]
    missing = tuple(term.marker for term in lacking)
    numeric = sum(not term.level for term in terms)
    is_long = numeric > LONGEST_SHORT_LABEL
    shared = sum(not term.level for term, _ in used)
    if needed := [term.marker for term in lacking if _is_needed(term, scale, is_long)]:
        return BoundLabel(
            used, missing, None, f"it lacks {', '.join(needed)}, which the label needs"
        )
    if is_long and shared < _FEWEST_SHARED_MARKERS:
        reason = f"it has {shared} of the label's markers, and needs {_FEWEST_SHARED_MARKERS}"
        return BoundLabel(used, missing, None, reason)
    if not used:
        return BoundLabel(used, missing, None, "it has none of the label's markers")
    threshold = label.threshold if threshold is None else threshold
    return BoundLabel(used, missing, make_rule(used, scale, threshold, panel.info))


def _is_needed(term: Term, scale: Scale, is_long: bool = False) -> bool:
    if term.required:
        return True
    if term.level:
        return not is_negative(term, scale)
    return not is_long and abs(term.score) >= DEFINING_SCORE


def _chosen(parts: Iterable[Part], panel: Panel, scale: Scale) -> list[Term]:
    """Of alternatives, the first that the panel has in full, or else the first it can answer."""

    def shortfall(option: list[Term]) -> tuple[bool, bool, bool]:
        lacking = [term for term in option if panel.slot_for(term, scale) is None]
        unanswerable = any(_is_needed(term, scale) for term in lacking)
        return unanswerable, not unanswerable and len(lacking) == len(option), bool(lacking)

    terms: list[Term] = []
    for part in parts:
        if isinstance(part, Choice):
            terms += min((_chosen(option, panel, scale) for option in part.options), key=shortfall)
        elif isinstance(part, Term):
            terms.append(part)
    return terms
