"""What `describe` and `optimize` return, and comparisons between labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from vrquery.errors import NotFoundError, QueryError, listing
from vrquery.language.query import Scale
from vrquery.model import Frozen

if TYPE_CHECKING:
    import pandas as pd


class NearType(Frozen):
    name: str
    similarity: float


class Population(Frozen):
    """`scores` are unrounded. `filtered_label` keeps the markers that set the population apart."""

    name: str
    cells: int
    label: str
    filtered_label: str
    scores: dict[str, float]
    homogeneity: float
    nearest_types: tuple[NearType, ...] = ()


class LabelComparison(Frozen):
    """`delta` is the first label's scores less the second's, over the markers both have."""

    scale: Scale
    similarity: float
    delta: dict[str, float]
    unshared: tuple[str, ...] = ()


class Description(Frozen):
    dataset: str
    revision: int
    scale: Scale
    # Empty means all other cells.
    reference: str = ""
    iqr_floor: float
    populations: tuple[Population, ...]

    def population(self, name: str) -> Population:
        for fold in (str, str.casefold):
            for one in self.populations:
                if fold(one.name) == fold(name):
                    return one
        names = listing(one.name for one in self.populations)
        raise NotFoundError(f"There is no population '{name}'. There are: {names}.")

    def to_frame(self) -> "pd.DataFrame":
        """Scores, populations by markers."""
        import pandas as pd

        return pd.DataFrame.from_dict({p.name: p.scores for p in self.populations}, orient="index")

    def compare(self, first: str, second: str) -> LabelComparison:
        """Delta MEM and similarity of two populations."""
        return compare_scores(
            self.population(first).scores, self.population(second).scores, self.scale
        )

    def similarities(self) -> "pd.DataFrame":
        """Every population's similarity to every other."""
        import pandas as pd

        every = self.populations
        rows = [
            [compare_scores(a.scores, b.scores, self.scale).similarity for b in every]
            for a in every
        ]
        names = [one.name for one in every]
        return pd.DataFrame(rows, index=names, columns=names)


class OptimizedLabel(Frozen):
    """`label` carries its threshold. The three scores are on cells that did not shape it."""

    dataset: str
    revision: int
    population: str
    label: str
    threshold: float
    precision: float
    recall: float
    f1: float
    training_f1: float
    # Empty when cells were held out from every sample instead.
    held_out_samples: tuple[str, ...] = ()


def compare_scores(
    first: Mapping[str, float], second: Mapping[str, float], scale: Scale
) -> LabelComparison:
    import numpy as np

    from vrquery.mem.scores import similarity

    delta = {marker: score - second[marker] for marker, score in first.items() if marker in second}
    if not delta:
        raise QueryError("The two labels have no marker in common.")
    return LabelComparison(
        scale=scale,
        similarity=float(similarity(np.square(list(delta.values())).mean(), scale)),
        delta=delta,
        unshared=tuple(marker for marker in {**first, **second} if marker not in delta),
    )


def compare_labels(first: str, second: str) -> LabelComparison:
    """The similarity and delta MEM of two labels on one scale, over their shared markers.

    >>> compare_labels("CD3+5 CD4+7", "CD3+5 CD4+7 CD8+1").similarity
    100.0
    """
    from vrquery.language.library import Library, definition
    from vrquery.language.query import Label, Term

    scales, scores = set(), []
    for text in (first, second):
        label = Library().expand(definition(text))
        if not isinstance(label, Label) or not all(isinstance(p, Term) for p in label.parts):
            raise QueryError("Only plain labels can be compared, without alternatives.", text)
        scales.add(label.scale or "absolute")
        scores.append({term.marker: term.score for term in label.parts if isinstance(term, Term)})
    if len(scales) > 1:
        raise QueryError(f"The labels are on different scales: {' and '.join(sorted(scales))}.")
    return compare_scores(scores[0], scores[1], scales.pop())
