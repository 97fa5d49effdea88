from vrquery.remote.v1 import datasets_pb2 as _datasets_pb2
from vrquery.remote.v1 import gating_pb2 as _gating_pb2
from vrquery.remote.v1 import query_pb2 as _query_pb2
from vrquery.remote.v1 import results_pb2 as _results_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ParseRequest(_message.Message):
    __slots__ = ("query",)
    QUERY_FIELD_NUMBER: _ClassVar[int]
    query: _query_pb2.QueryInput
    def __init__(self, query: _Optional[_Union[_query_pb2.QueryInput, _Mapping]] = ...) -> None: ...

class ParseResponse(_message.Message):
    __slots__ = ("text", "scale", "terms")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    text: str
    scale: str
    terms: _containers.RepeatedCompositeFieldContainer[_query_pb2.Term]
    def __init__(self, text: _Optional[str] = ..., scale: _Optional[str] = ..., terms: _Optional[_Iterable[_Union[_query_pb2.Term, _Mapping]]] = ...) -> None: ...

class ListDatasetsRequest(_message.Message):
    __slots__ = ("names", "page_size", "page_token")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    page_size: int
    page_token: str
    def __init__(self, names: _Optional[_Iterable[str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDatasetsResponse(_message.Message):
    __slots__ = ("datasets", "next_page_token")
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[_datasets_pb2.Dataset]
    next_page_token: str
    def __init__(self, datasets: _Optional[_Iterable[_Union[_datasets_pb2.Dataset, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListLabelsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListLabelsResponse(_message.Message):
    __slots__ = ("labels", "next_page_token")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    labels: _containers.RepeatedCompositeFieldContainer[_query_pb2.CellType]
    next_page_token: str
    def __init__(self, labels: _Optional[_Iterable[_Union[_query_pb2.CellType, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("queries", "datasets", "threshold", "best", "labels")
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    queries: _containers.RepeatedCompositeFieldContainer[_query_pb2.QueryInput]
    datasets: _containers.RepeatedScalarFieldContainer[str]
    threshold: float
    best: int
    labels: _containers.RepeatedCompositeFieldContainer[_query_pb2.NamedLabel]
    def __init__(self, queries: _Optional[_Iterable[_Union[_query_pb2.QueryInput, _Mapping]]] = ..., datasets: _Optional[_Iterable[str]] = ..., threshold: _Optional[float] = ..., best: _Optional[int] = ..., labels: _Optional[_Iterable[_Union[_query_pb2.NamedLabel, _Mapping]]] = ...) -> None: ...

class StreamCellsRequest(_message.Message):
    __slots__ = ("query", "datasets", "threshold", "labels", "coordinates")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    COORDINATES_FIELD_NUMBER: _ClassVar[int]
    query: _query_pb2.QueryInput
    datasets: _containers.RepeatedScalarFieldContainer[str]
    threshold: float
    labels: _containers.RepeatedCompositeFieldContainer[_query_pb2.NamedLabel]
    coordinates: bool
    def __init__(self, query: _Optional[_Union[_query_pb2.QueryInput, _Mapping]] = ..., datasets: _Optional[_Iterable[str]] = ..., threshold: _Optional[float] = ..., labels: _Optional[_Iterable[_Union[_query_pb2.NamedLabel, _Mapping]]] = ..., coordinates: bool = ...) -> None: ...

class AnnotateRequest(_message.Message):
    __slots__ = ("dataset", "labels", "threshold", "refine", "cells")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    REFINE_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    labels: _containers.RepeatedCompositeFieldContainer[_query_pb2.NamedLabel]
    threshold: float
    refine: bool
    cells: bool
    def __init__(self, dataset: _Optional[str] = ..., labels: _Optional[_Iterable[_Union[_query_pb2.NamedLabel, _Mapping]]] = ..., threshold: _Optional[float] = ..., refine: bool = ..., cells: bool = ...) -> None: ...

class AnnotateResponse(_message.Message):
    __slots__ = ("summary", "cells")
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    summary: _results_pb2.AnnotationSummary
    cells: _results_pb2.CellBatch
    def __init__(self, summary: _Optional[_Union[_results_pb2.AnnotationSummary, _Mapping]] = ..., cells: _Optional[_Union[_results_pb2.CellBatch, _Mapping]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("dataset", "by", "query", "scale", "reference", "automatic_floor")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    AUTOMATIC_FLOOR_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    by: str
    query: _query_pb2.QueryInput
    scale: str
    reference: str
    automatic_floor: bool
    def __init__(self, dataset: _Optional[str] = ..., by: _Optional[str] = ..., query: _Optional[_Union[_query_pb2.QueryInput, _Mapping]] = ..., scale: _Optional[str] = ..., reference: _Optional[str] = ..., automatic_floor: bool = ...) -> None: ...

class GateRequest(_message.Message):
    __slots__ = ("dataset", "column", "value", "search", "population", "favor", "max_depth", "max_vertices", "max_markers", "markers", "surface_only", "shared_with", "scatter", "panel_design", "seed", "cells")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    POPULATION_FIELD_NUMBER: _ClassVar[int]
    FAVOR_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MAX_VERTICES_FIELD_NUMBER: _ClassVar[int]
    MAX_MARKERS_FIELD_NUMBER: _ClassVar[int]
    MARKERS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_ONLY_FIELD_NUMBER: _ClassVar[int]
    SHARED_WITH_FIELD_NUMBER: _ClassVar[int]
    SCATTER_FIELD_NUMBER: _ClassVar[int]
    PANEL_DESIGN_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    column: str
    value: str
    search: str
    population: str
    favor: str
    max_depth: int
    max_vertices: int
    max_markers: int
    markers: _containers.RepeatedScalarFieldContainer[str]
    surface_only: bool
    shared_with: str
    scatter: bool
    panel_design: bool
    seed: int
    cells: bool
    def __init__(self, dataset: _Optional[str] = ..., column: _Optional[str] = ..., value: _Optional[str] = ..., search: _Optional[str] = ..., population: _Optional[str] = ..., favor: _Optional[str] = ..., max_depth: _Optional[int] = ..., max_vertices: _Optional[int] = ..., max_markers: _Optional[int] = ..., markers: _Optional[_Iterable[str]] = ..., surface_only: bool = ..., shared_with: _Optional[str] = ..., scatter: bool = ..., panel_design: bool = ..., seed: _Optional[int] = ..., cells: bool = ...) -> None: ...

class GateResponse(_message.Message):
    __slots__ = ("strategy", "cells")
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    strategy: _gating_pb2.Strategy
    cells: _results_pb2.CellBatch
    def __init__(self, strategy: _Optional[_Union[_gating_pb2.Strategy, _Mapping]] = ..., cells: _Optional[_Union[_results_pb2.CellBatch, _Mapping]] = ...) -> None: ...

class AddDatasetRequest(_message.Message):
    __slots__ = ("options", "chunk")
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    options: AddOptions
    chunk: FileChunk
    def __init__(self, options: _Optional[_Union[AddOptions, _Mapping]] = ..., chunk: _Optional[_Union[FileChunk, _Mapping]] = ...) -> None: ...

class AddOptions(_message.Message):
    __slots__ = ("name", "replace", "platform", "species", "transformed", "cofactor", "compensation", "sample_column", "name_column", "batch", "decimal", "keep", "drop_incomplete", "neighbors_on", "pooled", "scale_from", "append")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    SPECIES_FIELD_NUMBER: _ClassVar[int]
    TRANSFORMED_FIELD_NUMBER: _ClassVar[int]
    COFACTOR_FIELD_NUMBER: _ClassVar[int]
    COMPENSATION_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_COLUMN_FIELD_NUMBER: _ClassVar[int]
    NAME_COLUMN_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    DROP_INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    NEIGHBORS_ON_FIELD_NUMBER: _ClassVar[int]
    POOLED_FIELD_NUMBER: _ClassVar[int]
    SCALE_FROM_FIELD_NUMBER: _ClassVar[int]
    APPEND_FIELD_NUMBER: _ClassVar[int]
    name: str
    replace: bool
    platform: str
    species: str
    transformed: bool
    cofactor: float
    compensation: str
    sample_column: str
    name_column: str
    batch: str
    decimal: str
    keep: _containers.RepeatedScalarFieldContainer[str]
    drop_incomplete: bool
    neighbors_on: _containers.RepeatedScalarFieldContainer[str]
    pooled: bool
    scale_from: str
    append: bool
    def __init__(self, name: _Optional[str] = ..., replace: bool = ..., platform: _Optional[str] = ..., species: _Optional[str] = ..., transformed: bool = ..., cofactor: _Optional[float] = ..., compensation: _Optional[str] = ..., sample_column: _Optional[str] = ..., name_column: _Optional[str] = ..., batch: _Optional[str] = ..., decimal: _Optional[str] = ..., keep: _Optional[_Iterable[str]] = ..., drop_incomplete: bool = ..., neighbors_on: _Optional[_Iterable[str]] = ..., pooled: bool = ..., scale_from: _Optional[str] = ..., append: bool = ...) -> None: ...

class FileChunk(_message.Message):
    __slots__ = ("role", "name", "data")
    class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ROLE_CELLS: _ClassVar[FileChunk.Role]
        ROLE_SAMPLES: _ClassVar[FileChunk.Role]
        ROLE_PANEL: _ClassVar[FileChunk.Role]
        ROLE_COMPENSATION: _ClassVar[FileChunk.Role]
    ROLE_CELLS: FileChunk.Role
    ROLE_SAMPLES: FileChunk.Role
    ROLE_PANEL: FileChunk.Role
    ROLE_COMPENSATION: FileChunk.Role
    ROLE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    role: FileChunk.Role
    name: str
    data: bytes
    def __init__(self, role: _Optional[_Union[FileChunk.Role, str]] = ..., name: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class AddDatasetResponse(_message.Message):
    __slots__ = ("progress", "dataset")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    dataset: _datasets_pb2.Dataset
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., dataset: _Optional[_Union[_datasets_pb2.Dataset, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("stage", "done", "total")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    stage: str
    done: int
    total: int
    def __init__(self, stage: _Optional[str] = ..., done: _Optional[int] = ..., total: _Optional[int] = ...) -> None: ...
