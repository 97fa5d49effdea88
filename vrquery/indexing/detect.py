"""Works out from a file which platform made it and whether its values are transformed."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from vrquery.arrays import Floats
from vrquery.datasets import Platform
from vrquery.indexing.roles import Role
from vrquery.io.cell_table import CellTable

_X = r"(?:(?:cell|nucleus)?(?:centroid|position|pos|location(?:center)?|center|coord|global)|x)?"
_POSITION = re.compile(rf"(?:cell)?{_X}([xy])(?:centroid|position|pos|coord|y)?(?:[uµμ]m|px)?")
_MAP_AXIS = re.compile(r"(.*?)(?:1|x)((?:_\d+)?)", re.IGNORECASE)
_SPECTRAL_DETECTOR = re.compile(r"(UV|YG|[VBR]|\d{3}CH)\d+(?: \(\d+\))?-A")
_FEWEST_SPECTRAL_DETECTORS = 8
# No arcsinh, log or logicle value gets this high, and no stained raw marker stays below it.
_HIGHEST_TRANSFORMED = 15
_HIGHEST_DISPLAY_CHANNEL = 4500


def position_columns(titles: Sequence[str]) -> tuple[str, ...]:
    """The x and y of each cell in its tissue, if the columns have them."""
    axes: dict[str, str] = {}
    for title in titles:
        if found := _POSITION.fullmatch(re.sub(r"[\W_]", "", title).lower()):
            axes.setdefault(found[1], title)
    return (axes["x"], axes["y"]) if len(axes) == 2 else ()


def map_columns(coordinates: Sequence[str]) -> tuple[str, ...]:
    """The last pair such as tSNE1 and tSNE2: programs add their newest map at the end."""
    by_case = {title.lower(): title for title in coordinates}
    for title in reversed(coordinates):
        if found := _MAP_AXIS.fullmatch(title):
            for second in "2y":
                if other := by_case.get(f"{found[1]}{second}{found[2]}".lower()):
                    return title, other
    return ()


def is_raw_spectral(table: CellTable, roles: Sequence[Role]) -> bool:
    matches = (_SPECTRAL_DETECTOR.fullmatch(role.channel.name) for role in roles)
    per_laser = Counter(match[1] for match in matches if match)
    has_unmixed = any(
        role.marker and not _SPECTRAL_DETECTOR.fullmatch(role.channel.name) for role in roles
    )
    is_declared = "raw_fluorescence" in map(str.lower, table.keywords.values()) and per_laser
    many = max(per_laser.values(), default=0) >= _FEWEST_SPECTRAL_DETECTORS
    return bool(many or is_declared) and not has_unmixed


def marker_values(table: CellTable, roles: Sequence[Role]) -> list[Floats]:
    columns = (table.linear(n) for n, role in enumerate(roles) if role.marker)
    finite = (values[np.isfinite(values)] for values in columns)
    return [values for values in finite if len(values)]


def detect_platform(table: CellTable, roles: Sequence[Role]) -> Platform | None:
    """By the channels' names and, failing those, by the values. None if neither can tell."""
    tags = {tag for role in roles for tag in role.reading.tags}
    reasons = {role.reason for role in roles}
    names = " ".join(role.channel.name for role in roles).lower()
    instrument = table.keywords.get("$CYT", "").lower()
    in_tissue = bool(position_columns([role.channel.title for role in roles]))
    if "oligo" in tags:
        return "cite"
    if "scatter" in reasons:
        return "flow"
    if "cycle" in tags or any(
        role.marker and role.reading.tags & {"whole cell", "compartment", "cut"} for role in roles
    ):
        return "imaging"
    if re.search(r"(?:event|cell)\W?_?length", names) or re.search("cytof|helios|dvs", instrument):
        return "mass"
    if tags & {"metal", "dye"}:
        return "imaging" if in_tissue or "mean" in tags else "mass" if "metal" in tags else "flow"
    return _platform_of_values(marker_values(table, roles), in_tissue)


def _platform_of_values(markers: Sequence[Floats], in_tissue: bool) -> Platform | None:
    if not markers:
        return None
    is_whole = all((values == np.round(values)).all() for values in markers)
    top = brightest(markers)
    # Mass cytometry piles its unstained cells at zero, smeared at most a count below it.
    reach = 1 if top > _HIGHEST_TRANSFORMED else 0.2
    piled = np.mean([(np.abs(values) <= reach).mean() > 0.1 for values in markers]) >= 0.3
    lowest = np.median([np.quantile(values, 0.01) for values in markers])
    if piled and not is_whole and -1.5 * reach <= lowest <= 0 and (lowest < 0 or not in_tissue):
        return "mass"
    if in_tissue:
        return "imaging"
    if is_whole and lowest >= 0 and not piled and not _is_display_scale(markers):
        return "cite"
    return "flow" if lowest < -20 else None


def detect_transformed(
    table: CellTable, markers: Sequence[Floats], platform: Platform
) -> bool | None:
    """None if the values could be either."""
    if any(amplifier.decades for amplifier in table.amplifiers.values()):
        return False
    top = brightest(markers)
    if top > _HIGHEST_TRANSFORMED:
        return platform == "flow" and _is_display_scale(markers)
    if all((values == np.round(values)).all() for values in markers):
        return False
    # Mean ion counts in imaging can be as small as logarithms are.
    could_be_counts = top > 1 and all(values.min() >= 0 for values in markers)
    return None if platform == "imaging" and could_be_counts else True


def brightest(markers: Sequence[Floats]) -> float:
    return max((float(np.quantile(values, 0.999)) for values in markers), default=0.0)


def _is_display_scale(markers: Sequence[Floats]) -> bool:
    """Screen channels, 0 to 1023 or 4095, where even the negatives sit well up the axis."""
    top = brightest(markers)
    dim = np.median([np.quantile(values, 0.25) for values in markers])
    return bool(top <= _HIGHEST_DISPLAY_CHANNEL and dim >= 0.08 * top)
