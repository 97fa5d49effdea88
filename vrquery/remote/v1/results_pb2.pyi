from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SearchResult(_message.Message):
    __slots__ = ("query", "datasets")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    query: str
    datasets: _containers.RepeatedCompositeFieldContainer[DatasetResult]
    def __init__(self, query: _Optional[str] = ..., datasets: _Optional[_Iterable[_Union[DatasetResult, _Mapping]]] = ...) -> None: ...

class DatasetResult(_message.Message):
    __slots__ = ("name", "revision", "platform", "searched", "reason", "label", "threshold", "default_threshold", "markers_used", "markers_missing", "near_misses", "pregate", "notes", "samples", "samples_skipped", "explanation", "best_cells", "cells", "matches")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    SEARCHED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    MARKERS_USED_FIELD_NUMBER: _ClassVar[int]
    MARKERS_MISSING_FIELD_NUMBER: _ClassVar[int]
    NEAR_MISSES_FIELD_NUMBER: _ClassVar[int]
    PREGATE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_SKIPPED_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    BEST_CELLS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    name: str
    revision: int
    platform: str
    searched: bool
    reason: str
    label: str
    threshold: float
    default_threshold: bool
    markers_used: _containers.RepeatedScalarFieldContainer[str]
    markers_missing: _containers.RepeatedScalarFieldContainer[str]
    near_misses: _containers.RepeatedScalarFieldContainer[str]
    pregate: _containers.RepeatedScalarFieldContainer[str]
    notes: _containers.RepeatedScalarFieldContainer[str]
    samples: _containers.RepeatedCompositeFieldContainer[SampleResult]
    samples_skipped: _containers.RepeatedScalarFieldContainer[str]
    explanation: _containers.RepeatedCompositeFieldContainer[MarkerExplanation]
    best_cells: _containers.RepeatedCompositeFieldContainer[BestCell]
    cells: int
    matches: int
    def __init__(self, name: _Optional[str] = ..., revision: _Optional[int] = ..., platform: _Optional[str] = ..., searched: bool = ..., reason: _Optional[str] = ..., label: _Optional[str] = ..., threshold: _Optional[float] = ..., default_threshold: bool = ..., markers_used: _Optional[_Iterable[str]] = ..., markers_missing: _Optional[_Iterable[str]] = ..., near_misses: _Optional[_Iterable[str]] = ..., pregate: _Optional[_Iterable[str]] = ..., notes: _Optional[_Iterable[str]] = ..., samples: _Optional[_Iterable[_Union[SampleResult, _Mapping]]] = ..., samples_skipped: _Optional[_Iterable[str]] = ..., explanation: _Optional[_Iterable[_Union[MarkerExplanation, _Mapping]]] = ..., best_cells: _Optional[_Iterable[_Union[BestCell, _Mapping]]] = ..., cells: _Optional[int] = ..., matches: _Optional[int] = ...) -> None: ...

class SampleResult(_message.Message):
    __slots__ = ("name", "cells", "matches", "denominator", "percent", "markers_missing", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    DENOMINATOR_FIELD_NUMBER: _ClassVar[int]
    PERCENT_FIELD_NUMBER: _ClassVar[int]
    MARKERS_MISSING_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    cells: int
    matches: int
    denominator: int
    percent: float
    markers_missing: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., cells: _Optional[int] = ..., matches: _Optional[int] = ..., denominator: _Optional[int] = ..., percent: _Optional[float] = ..., markers_missing: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class MarkerExplanation(_message.Message):
    __slots__ = ("marker", "term", "label_score", "mean_score")
    MARKER_FIELD_NUMBER: _ClassVar[int]
    TERM_FIELD_NUMBER: _ClassVar[int]
    LABEL_SCORE_FIELD_NUMBER: _ClassVar[int]
    MEAN_SCORE_FIELD_NUMBER: _ClassVar[int]
    marker: str
    term: str
    label_score: float
    mean_score: float
    def __init__(self, marker: _Optional[str] = ..., term: _Optional[str] = ..., label_score: _Optional[float] = ..., mean_score: _Optional[float] = ...) -> None: ...

class BestCell(_message.Message):
    __slots__ = ("sample", "cell", "similarity", "match")
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    MATCH_FIELD_NUMBER: _ClassVar[int]
    sample: str
    cell: int
    similarity: float
    match: bool
    def __init__(self, sample: _Optional[str] = ..., cell: _Optional[int] = ..., similarity: _Optional[float] = ..., match: bool = ...) -> None: ...

class CellBatch(_message.Message):
    __slots__ = ("dataset", "revision", "sample", "columns", "labels")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    revision: int
    sample: str
    columns: _containers.RepeatedCompositeFieldContainer[PackedColumn]
    labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, dataset: _Optional[str] = ..., revision: _Optional[int] = ..., sample: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[PackedColumn, _Mapping]]] = ..., labels: _Optional[_Iterable[str]] = ...) -> None: ...

class PackedColumn(_message.Message):
    __slots__ = ("name", "type", "data")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    data: bytes
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class AnnotationSummary(_message.Message):
    __slots__ = ("dataset", "revision", "labels", "samples")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    revision: int
    labels: _containers.RepeatedCompositeFieldContainer[LabelCount]
    samples: _containers.RepeatedCompositeFieldContainer[SampleCounts]
    def __init__(self, dataset: _Optional[str] = ..., revision: _Optional[int] = ..., labels: _Optional[_Iterable[_Union[LabelCount, _Mapping]]] = ..., samples: _Optional[_Iterable[_Union[SampleCounts, _Mapping]]] = ...) -> None: ...

class LabelCount(_message.Message):
    __slots__ = ("name", "label", "searched", "reason", "markers_missing", "cells")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SEARCHED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MARKERS_MISSING_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    name: str
    label: str
    searched: bool
    reason: str
    markers_missing: _containers.RepeatedScalarFieldContainer[str]
    cells: int
    def __init__(self, name: _Optional[str] = ..., label: _Optional[str] = ..., searched: bool = ..., reason: _Optional[str] = ..., markers_missing: _Optional[_Iterable[str]] = ..., cells: _Optional[int] = ...) -> None: ...

class SampleCounts(_message.Message):
    __slots__ = ("name", "cells", "counts", "unassigned", "ambiguous")
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    UNASSIGNED_FIELD_NUMBER: _ClassVar[int]
    AMBIGUOUS_FIELD_NUMBER: _ClassVar[int]
    name: str
    cells: int
    counts: _containers.ScalarMap[str, int]
    unassigned: int
    ambiguous: int
    def __init__(self, name: _Optional[str] = ..., cells: _Optional[int] = ..., counts: _Optional[_Mapping[str, int]] = ..., unassigned: _Optional[int] = ..., ambiguous: _Optional[int] = ...) -> None: ...

class Description(_message.Message):
    __slots__ = ("dataset", "revision", "scale", "reference", "iqr_floor", "populations")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    IQR_FLOOR_FIELD_NUMBER: _ClassVar[int]
    POPULATIONS_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    revision: int
    scale: str
    reference: str
    iqr_floor: float
    populations: _containers.RepeatedCompositeFieldContainer[Population]
    def __init__(self, dataset: _Optional[str] = ..., revision: _Optional[int] = ..., scale: _Optional[str] = ..., reference: _Optional[str] = ..., iqr_floor: _Optional[float] = ..., populations: _Optional[_Iterable[_Union[Population, _Mapping]]] = ...) -> None: ...

class Population(_message.Message):
    __slots__ = ("name", "cells", "label", "filtered_label", "scores", "homogeneity", "nearest_types")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    FILTERED_LABEL_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    HOMOGENEITY_FIELD_NUMBER: _ClassVar[int]
    NEAREST_TYPES_FIELD_NUMBER: _ClassVar[int]
    name: str
    cells: int
    label: str
    filtered_label: str
    scores: _containers.ScalarMap[str, float]
    homogeneity: float
    nearest_types: _containers.RepeatedCompositeFieldContainer[NearType]
    def __init__(self, name: _Optional[str] = ..., cells: _Optional[int] = ..., label: _Optional[str] = ..., filtered_label: _Optional[str] = ..., scores: _Optional[_Mapping[str, float]] = ..., homogeneity: _Optional[float] = ..., nearest_types: _Optional[_Iterable[_Union[NearType, _Mapping]]] = ...) -> None: ...

class NearType(_message.Message):
    __slots__ = ("name", "similarity")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    name: str
    similarity: float
    def __init__(self, name: _Optional[str] = ..., similarity: _Optional[float] = ...) -> None: ...
