from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Strategy(_message.Message):
    __slots__ = ("dataset", "revision", "population", "targets", "platform", "cells", "precision", "recall", "f1", "axes", "steps", "held_out", "samples", "panel", "pregates", "spill_channels", "spillover", "notes")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    POPULATION_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    PREGATES_FIELD_NUMBER: _ClassVar[int]
    SPILL_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    SPILLOVER_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    revision: int
    population: str
    targets: int
    platform: str
    cells: int
    precision: float
    recall: float
    f1: float
    axes: _containers.RepeatedCompositeFieldContainer[Axis]
    steps: _containers.RepeatedCompositeFieldContainer[GateStep]
    held_out: Quality
    samples: _containers.RepeatedCompositeFieldContainer[SampleQuality]
    panel: _containers.RepeatedCompositeFieldContainer[PanelSize]
    pregates: _containers.RepeatedCompositeFieldContainer[PreGate]
    spill_channels: _containers.RepeatedScalarFieldContainer[str]
    spillover: _containers.RepeatedScalarFieldContainer[float]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, dataset: _Optional[str] = ..., revision: _Optional[int] = ..., population: _Optional[str] = ..., targets: _Optional[int] = ..., platform: _Optional[str] = ..., cells: _Optional[int] = ..., precision: _Optional[float] = ..., recall: _Optional[float] = ..., f1: _Optional[float] = ..., axes: _Optional[_Iterable[_Union[Axis, _Mapping]]] = ..., steps: _Optional[_Iterable[_Union[GateStep, _Mapping]]] = ..., held_out: _Optional[_Union[Quality, _Mapping]] = ..., samples: _Optional[_Iterable[_Union[SampleQuality, _Mapping]]] = ..., panel: _Optional[_Iterable[_Union[PanelSize, _Mapping]]] = ..., pregates: _Optional[_Iterable[_Union[PreGate, _Mapping]]] = ..., spill_channels: _Optional[_Iterable[str]] = ..., spillover: _Optional[_Iterable[float]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class Axis(_message.Message):
    __slots__ = ("name", "channel", "cofactor")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    COFACTOR_FIELD_NUMBER: _ClassVar[int]
    name: str
    channel: str
    cofactor: float
    def __init__(self, name: _Optional[str] = ..., channel: _Optional[str] = ..., cofactor: _Optional[float] = ...) -> None: ...

class GateStep(_message.Message):
    __slots__ = ("markers", "polygon", "cells", "precision", "recall", "f1")
    MARKERS_FIELD_NUMBER: _ClassVar[int]
    POLYGON_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    markers: _containers.RepeatedScalarFieldContainer[str]
    polygon: _containers.RepeatedScalarFieldContainer[float]
    cells: int
    precision: float
    recall: float
    f1: float
    def __init__(self, markers: _Optional[_Iterable[str]] = ..., polygon: _Optional[_Iterable[float]] = ..., cells: _Optional[int] = ..., precision: _Optional[float] = ..., recall: _Optional[float] = ..., f1: _Optional[float] = ...) -> None: ...

class Quality(_message.Message):
    __slots__ = ("cells", "precision", "recall", "f1")
    CELLS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    cells: int
    precision: float
    recall: float
    f1: float
    def __init__(self, cells: _Optional[int] = ..., precision: _Optional[float] = ..., recall: _Optional[float] = ..., f1: _Optional[float] = ...) -> None: ...

class SampleQuality(_message.Message):
    __slots__ = ("name", "targets", "cells", "precision", "recall", "f1")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    name: str
    targets: int
    cells: int
    precision: float
    recall: float
    f1: float
    def __init__(self, name: _Optional[str] = ..., targets: _Optional[int] = ..., cells: _Optional[int] = ..., precision: _Optional[float] = ..., recall: _Optional[float] = ..., f1: _Optional[float] = ...) -> None: ...

class PanelSize(_message.Message):
    __slots__ = ("size", "markers", "f1")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    MARKERS_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    size: int
    markers: _containers.RepeatedScalarFieldContainer[str]
    f1: float
    def __init__(self, size: _Optional[int] = ..., markers: _Optional[_Iterable[str]] = ..., f1: _Optional[float] = ...) -> None: ...

class PreGate(_message.Message):
    __slots__ = ("channels", "comparison", "value")
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    channels: _containers.RepeatedScalarFieldContainer[str]
    comparison: str
    value: str
    def __init__(self, channels: _Optional[_Iterable[str]] = ..., comparison: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
