from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Dataset(_message.Message):
    __slots__ = ("name", "revision", "platform", "species", "transformed", "markers", "samples", "columns", "neighbors_on", "pooled", "map", "position", "pregate", "batch_column", "scale_from", "iqr_ref", "largest_absolute", "largest_relative", "unit", "notes", "advice", "map_is_shared")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    SPECIES_FIELD_NUMBER: _ClassVar[int]
    TRANSFORMED_FIELD_NUMBER: _ClassVar[int]
    MARKERS_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    NEIGHBORS_ON_FIELD_NUMBER: _ClassVar[int]
    POOLED_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    PREGATE_FIELD_NUMBER: _ClassVar[int]
    BATCH_COLUMN_FIELD_NUMBER: _ClassVar[int]
    SCALE_FROM_FIELD_NUMBER: _ClassVar[int]
    IQR_REF_FIELD_NUMBER: _ClassVar[int]
    LARGEST_ABSOLUTE_FIELD_NUMBER: _ClassVar[int]
    LARGEST_RELATIVE_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    MAP_IS_SHARED_FIELD_NUMBER: _ClassVar[int]
    name: str
    revision: int
    platform: str
    species: str
    transformed: bool
    markers: _containers.RepeatedCompositeFieldContainer[Marker]
    samples: _containers.RepeatedCompositeFieldContainer[Sample]
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    neighbors_on: _containers.RepeatedScalarFieldContainer[str]
    pooled: bool
    map: _containers.RepeatedScalarFieldContainer[str]
    position: _containers.RepeatedScalarFieldContainer[str]
    pregate: _containers.RepeatedScalarFieldContainer[str]
    batch_column: str
    scale_from: str
    iqr_ref: float
    largest_absolute: float
    largest_relative: float
    unit: float
    notes: _containers.RepeatedScalarFieldContainer[str]
    advice: _containers.RepeatedScalarFieldContainer[str]
    map_is_shared: bool
    def __init__(self, name: _Optional[str] = ..., revision: _Optional[int] = ..., platform: _Optional[str] = ..., species: _Optional[str] = ..., transformed: bool = ..., markers: _Optional[_Iterable[_Union[Marker, _Mapping]]] = ..., samples: _Optional[_Iterable[_Union[Sample, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., neighbors_on: _Optional[_Iterable[str]] = ..., pooled: bool = ..., map: _Optional[_Iterable[str]] = ..., position: _Optional[_Iterable[str]] = ..., pregate: _Optional[_Iterable[str]] = ..., batch_column: _Optional[str] = ..., scale_from: _Optional[str] = ..., iqr_ref: _Optional[float] = ..., largest_absolute: _Optional[float] = ..., largest_relative: _Optional[float] = ..., unit: _Optional[float] = ..., notes: _Optional[_Iterable[str]] = ..., advice: _Optional[_Iterable[str]] = ..., map_is_shared: bool = ...) -> None: ...

class Marker(_message.Message):
    __slots__ = ("name", "channel", "cofactor", "signal", "iqr", "calibration")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    COFACTOR_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    IQR_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_FIELD_NUMBER: _ClassVar[int]
    name: str
    channel: str
    cofactor: float
    signal: float
    iqr: float
    calibration: _containers.RepeatedCompositeFieldContainer[Calibration]
    def __init__(self, name: _Optional[str] = ..., channel: _Optional[str] = ..., cofactor: _Optional[float] = ..., signal: _Optional[float] = ..., iqr: _Optional[float] = ..., calibration: _Optional[_Iterable[_Union[Calibration, _Mapping]]] = ...) -> None: ...

class Calibration(_message.Message):
    __slots__ = ("batch", "negative", "boundary", "positive", "high", "kind", "confidence", "background", "set_by_user")
    BATCH_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    BOUNDARY_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    SET_BY_USER_FIELD_NUMBER: _ClassVar[int]
    batch: str
    negative: float
    boundary: float
    positive: float
    high: float
    kind: str
    confidence: float
    background: float
    set_by_user: bool
    def __init__(self, batch: _Optional[str] = ..., negative: _Optional[float] = ..., boundary: _Optional[float] = ..., positive: _Optional[float] = ..., high: _Optional[float] = ..., kind: _Optional[str] = ..., confidence: _Optional[float] = ..., background: _Optional[float] = ..., set_by_user: bool = ...) -> None: ...

class Sample(_message.Message):
    __slots__ = ("name", "cells", "source_cells", "batch", "compensation", "markers_missing", "drifted", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_CELLS_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    COMPENSATION_FIELD_NUMBER: _ClassVar[int]
    MARKERS_MISSING_FIELD_NUMBER: _ClassVar[int]
    DRIFTED_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    cells: int
    source_cells: int
    batch: str
    compensation: str
    markers_missing: _containers.RepeatedScalarFieldContainer[str]
    drifted: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., cells: _Optional[int] = ..., source_cells: _Optional[int] = ..., batch: _Optional[str] = ..., compensation: _Optional[str] = ..., markers_missing: _Optional[_Iterable[str]] = ..., drifted: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "numeric")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUMERIC_FIELD_NUMBER: _ClassVar[int]
    name: str
    numeric: bool
    def __init__(self, name: _Optional[str] = ..., numeric: bool = ...) -> None: ...
