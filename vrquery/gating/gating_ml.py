"""Writes a strategy as Gating-ML 2.0, to run on the original files."""

import math
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from vrquery.conditions import as_number
from vrquery.errors import InputError
from vrquery.gating.strategies import PreGate, Strategy

_BASE = "http://www.isac-net.org/std/Gating-ML/v2.0"
_NAMESPACES = {"gating": "gating", "transforms": "transformations", "data-type": "datatypes"}
_MATRIX = "spillover"
_FAR = 1e300


def to_gating_ml(strategy: Strategy) -> str:
    """Each gate is the child of the one before. The last, `population`, holds the result."""
    root = Element(
        "gating:Gating-ML", {f"xmlns:{p}": f"{_BASE}/{name}" for p, name in _NAMESPACES.items()}
    )
    if strategy.spillover:
        _add_matrix(root, strategy)
    axes = {
        axis.name: (axis, f"asinh_{n}" if axis.cofactor else None)
        for n, axis in enumerate(strategy.axes)
    }
    for axis, transform in axes.values():
        if transform:
            # With these constants, the standard's fasinh is exactly asinh(x / cofactor).
            holder = _add(root, "transforms:transformation", id=transform)
            _add(
                holder, "transforms:fasinh", T=axis.cofactor * math.sinh(1), M=1 / math.log(10), A=0
            )
    parent = None
    for n, pregate in enumerate(strategy.pregates, start=1):
        _add_pregate(root, strategy, pregate, f"pregate_{n}", parent)
        parent = f"pregate_{n}"
    for n, step in enumerate(strategy.steps, start=1):
        name = "population" if n == len(strategy.steps) else f"gate_{n}"
        gate = _add(root, "gating:PolygonGate", id=name, parent_id=parent)
        for axis, transform in map(axes.__getitem__, step.markers):
            compensation = _compensation(strategy, axis.channel)
            dimension = _add(
                gate, "gating:dimension", **compensation, **{"transformation-ref": transform}
            )
            _add(dimension, "data-type:fcs-dimension", name=axis.channel)
        for corner in step.polygon:
            vertex = _add(gate, "gating:vertex")
            for value in corner:
                _add(vertex, "gating:coordinate").set("data-type:value", repr(value))
        parent = name
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True)


def _add(parent: Element, tag: str, /, **attributes: object) -> Element:
    """Attributes take their element's namespace. Control characters are not allowed in XML."""
    prefix = tag.partition(":")[0]
    texts = {k: re.sub(r"[\x00-\x1f]", " ", str(v)) for k, v in attributes.items() if v is not None}
    return ElementTree.SubElement(parent, tag, {f"{prefix}:{k}": v for k, v in texts.items()})


def _compensation(strategy: Strategy, *channels: str) -> dict[str, str]:
    is_compensated = not set(channels).isdisjoint(strategy.spill_channels)
    reference = _MATRIX if strategy.spillover else "FCS"
    return {"compensation-ref": reference if is_compensated else "uncompensated"}


def _add_matrix(root: Element, strategy: Strategy) -> None:
    matrix, size = _add(root, "transforms:spectrumMatrix", id=_MATRIX), len(strategy.spill_channels)
    for role in ("fluorochromes", "detectors"):
        names = _add(matrix, f"transforms:{role}")
        for channel in strategy.spill_channels:
            _add(names, "data-type:fcs-dimension", name=channel)
    for start in range(0, size * size, size):
        spectrum = _add(matrix, "transforms:spectrum")
        for share in strategy.spillover[start : start + size]:
            _add(spectrum, "transforms:coefficient", value=share)


def _add_pregate(
    root: Element, strategy: Strategy, pregate: PreGate, name: str, parent: str | None
) -> None:
    # The standard's ranges include their minimum and exclude their maximum.
    value = as_number(pregate.value)
    above = math.nextafter(value, math.inf)
    ranges = {
        "<": (None, value),
        "<=": (None, above),
        ">": (above, None),
        ">=": (value, None),
        "=": (value, above),
    }
    if math.isnan(value) or pregate.comparison not in ranges:
        condition = f"{'/'.join(pregate.channels)} {pregate.comparison} {pregate.value}"
        raise InputError(f"Gating-ML cannot express the pre-gate {condition}.")
    low, high = ranges[pregate.comparison]
    if is_ratio := len(pregate.channels) == 2:
        # FlowKit fails on a ratio's open end.
        low, high = -_FAR if low is None else low, _FAR if high is None else high
        holder = _add(root, "transforms:transformation", id=f"{name}_ratio")
        ratio = _add(holder, "transforms:fratio", A=1, B=0, C=0)
        for channel in pregate.channels:
            _add(ratio, "data-type:fcs-dimension", name=channel)
    gate = _add(root, "gating:RectangleGate", id=name, parent_id=parent)
    dimension = _add(
        gate, "gating:dimension", min=low, max=high, **_compensation(strategy, *pregate.channels)
    )
    if is_ratio:
        _add(dimension, "data-type:new-dimension", **{"transformation-ref": f"{name}_ratio"})
    else:
        _add(dimension, "data-type:fcs-dimension", name=pregate.channels[0])
