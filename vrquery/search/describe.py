"""MEM labels for populations."""

from collections.abc import Mapping

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compute import checkpoint, in_parallel, slices
from vrquery.errors import InputError
from vrquery.language.library import Library, built_in_types, definition
from vrquery.language.printer import print_selection
from vrquery.language.query import SCALES, Label, Scale, Term
from vrquery.mem import scores
from vrquery.mem.groups import group_statistics
from vrquery.search.binding import Panel, bind
from vrquery.search.descriptions import Description, NearType, Population
from vrquery.search.populations import EXCLUDED, Populations
from vrquery.search.scan import ScoreColumn, scan
from vrquery.store.scores import background, derive
from vrquery.store.segments import BLOCK

_DISTINCTIVE_SCORE = 2
_NEAREST_TYPES = 3
_VALUES_IN_MEMORY = 20_000_000


def describe(
    populations: Populations,
    scale: Scale,
    reference: str | None = None,
    automatic_floor: bool = False,
    on_search_scale: bool = False,
) -> Description:
    """The largest raw value is 10, as published, unless `on_search_scale` takes the dataset's."""
    if scale not in SCALES:
        raise InputError(f"The scale is absolute, relative or calibrated, not '{scale}'.")
    info = populations.dataset.info
    (median, iqr, other_median, other_iqr, calibrated), homogeneity = _statistics(populations)
    shown = list(range(len(populations.names)))
    if reference is not None:
        at = populations.position(reference)
        other_median, other_iqr = median[[at]], iqr[[at]]
        shown = [n for n in shown if n != at or scale != "relative"]
    measured = np.isfinite(median)
    floor = scores.IQR_FLOOR
    if automatic_floor:
        floor = max(scores.automatic_iqr_floor(median[measured], iqr[measured]), 1e-6)
    zero = None if info.platform == "mass" else 0.0
    signal, other_signal = scores.magnitude(median, zero), scores.magnitude(other_median, zero)
    raws = {
        "absolute": (scores.absolute_raw(signal, iqr, info.iqr_ref, floor), info.largest_absolute),
        "relative": (
            scores.relative_raw(signal, iqr, other_signal, other_iqr, floor),
            info.largest_relative,
        ),
    }
    if reference is not None:
        raws["relative"][0][populations.position(reference)] = 0
    by_scale = {"calibrated": np.minimum(calibrated, 10)} | {
        name: scores.scaled(raw, own if on_search_scale else np.nan_to_num(abs(raw)).max())
        for name, (raw, own) in raws.items()
    }
    if not shown or np.isnan(by_scale[scale]).all():
        raise InputError("Relative scores need other cells to compare with, and there are none.")
    sizes = sum(np.bincount(one[one >= 0], minlength=len(median)) for one in populations.codes)
    nearest = _nearest_types(populations, calibrated)

    def population(n: int) -> Population:
        found, relative = (
            {
                name: float(s)
                for name, s in zip(info.marker_names, by_scale[one][n], strict=True)
                if s == s
            }
            for one in (scale, "relative")
        )
        distinctive = {
            m: s for m, s in found.items() if abs(relative.get(m, 0)) > _DISTINCTIVE_SCORE
        }
        return Population(
            name=populations.names[n],
            cells=int(np.asarray(sizes)[n]),
            label=label_text(found, scale),
            filtered_label=label_text(distinctive, scale),
            scores=found,
            homogeneity=float(homogeneity[n]),
            nearest_types=nearest[n],
        )

    return Description(
        dataset=info.name,
        revision=info.revision,
        scale=scale,
        reference=reference or "",
        iqr_floor=floor,
        populations=tuple(map(population, shown)),
    )


def label_text(by_marker: Mapping[str, float], scale: Scale) -> str:
    """Rounded and highest first. A pooled channel is no marker, so it is left out."""
    terms = tuple(
        Term(marker=marker, score=max(min(round(score), 10), -10))
        for marker, score in sorted(by_marker.items(), key=lambda item: -item[1])
        if "|" not in marker
    )
    return print_selection(Label(parts=terms, scale=scale)) if terms else ""


def _statistics(populations: Populations) -> tuple[Floats, Floats]:
    """`group_statistics` and the median calibrated score, by population and marker; homogeneity."""
    dataset, info = populations.dataset, populations.dataset.info
    groups = len(populations.names)
    found = np.full((5, groups, len(info.markers)), np.nan)
    codes = np.concatenate(populations.codes)
    owners = np.repeat(np.arange(len(info.samples)), [one.cells for one in info.samples])
    squares, markers_seen = np.zeros(len(codes), np.float32), np.zeros(len(codes), np.int16)

    def read(sample: int, slots: list[int]) -> dict[int, tuple[Floats, Floats, Floats]]:
        batch, measured = info.samples[sample].batch, {}
        for slot, (own, median) in dataset.by_marker(sample, slots, ("value", "median")).items():
            shift = background(info, slot, batch) or 0
            measured[slot] = (
                own - shift,
                median - shift,
                derive(info, "cell", slot, batch, median, own),
            )
        return measured

    def summarize(slot: int) -> tuple[Integers, Floats]:
        kinds = zip(*(one[slot] for one in by_sample if slot in one), strict=True)
        has_marker = np.array([slot in one for one in by_sample])[owners]
        rows = np.flatnonzero(has_marker & (codes != EXCLUDED))
        own, median, calibrated = (np.concatenate(k)[codes[has_marker] != EXCLUDED] for k in kinds)
        found[:4, :, slot] = group_statistics(own, codes[rows], groups, others=True)
        found[4, :, slot] = group_statistics(calibrated, codes[rows], groups)[0]
        return rows, np.square(
            median - found[0, np.maximum(codes[rows], 0), slot], dtype=np.float32
        )

    for group in slices(len(info.markers), max(_VALUES_IN_MEMORY // info.cells, 1)):
        checkpoint()
        slots = list(range(len(info.markers))[group])
        by_sample = in_parallel(lambda n, slots=slots: read(n, slots), range(len(info.samples)))  # type: ignore[misc]
        for rows, gaps in in_parallel(summarize, slots):
            squares[rows] += gaps
            markers_seen[rows] += 1
    rmsd = np.sqrt(squares / np.maximum(markers_seen, 1))
    return found, 1 / np.maximum(group_statistics(rmsd, codes, groups)[0], 1e-6)


def _nearest_types(populations: Populations, calibrated: Floats) -> list[tuple[NearType, ...]]:
    """Searches the library's descriptions among the populations, each taken as one typical cell."""
    info, count = populations.dataset.info, len(calibrated)
    unmeasured = [
        name for slot, name in enumerate(info.marker_names) if np.isnan(calibrated[:, slot]).any()
    ]
    panel, blocks = Panel(info, unmeasured), -(-count // BLOCK)
    columns = [ScoreColumn(blocks) for _ in info.markers]
    for column, medians in zip(columns, np.nan_to_num(calibrated).T, strict=True):
        column.fill(0, medians)
    ranked: list[list[tuple[float, NearType]]] = [[] for _ in range(count)]
    for cell_type in built_in_types():
        label = Library().expand(definition(cell_type.label))
        if not isinstance(label, Label) or label.scale != "calibrated":
            continue
        if not cell_type.occurs_in(info.species) or not (rule := bind(label, panel).rule):
            continue
        squares, match = np.zeros(blocks * BLOCK, np.float32), np.zeros(blocks * BLOCK, bool)
        inputs = (
            [columns[slot] for _, slot in rule.columns],
            rule.probes,
            rule.limit,
            rule.allowance,
        )
        scan(*inputs, [(0, count)], distances=squares, match=match)
        similarity = rule.similarity(squares)
        for n in np.flatnonzero(match):
            # Each term that holds is worth a few points, so a subtype beats its parent.
            merit = similarity[n] + 4 * len(rule.columns)
            ranked[n].append(
                (-merit, NearType(name=cell_type.name, similarity=round(similarity[n], 1)))
            )
    return [
        tuple(near for _, near in sorted(one, key=lambda x: x[0])[:_NEAREST_TYPES])
        for one in ranked
    ]
