"""The gRPC methods. Each converts its request, calls the library and converts the result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from vrquery.catalog import Catalog
from vrquery.datasets import Dataset
from vrquery.errors import InputError
from vrquery.language.library import CellType
from vrquery.language.parser import parse
from vrquery.remote.messages import given_fields, pack, query_text, strategy_to_message, to_message
from vrquery.remote.v1 import query_pb2, results_pb2
from vrquery.remote.v1 import service_pb2 as pb
from vrquery.remote.v1.service_pb2_grpc import VrqueryServiceServicer
from vrquery_server.access import Access
from vrquery_server.uploads import add_uploaded

Named = TypeVar("Named", Dataset, CellType)

LARGEST_PAGE = 100
# Keeps a page of datasets under the 4 MB that clients accept by default.
_SAMPLES_PER_PAGE = 5000


class Service(VrqueryServiceServicer):
    def __init__(self, catalog: Catalog, access: Access) -> None:
        self._catalog, self._access = catalog, access

    def Parse(self, request: pb.ParseRequest, context: object) -> pb.ParseResponse:
        return pb.ParseResponse(**parse(query_text(request.query)).summary())

    def ListDatasets(
        self, request: pb.ListDatasetsRequest, context: object
    ) -> pb.ListDatasetsResponse:
        # The token is a name, so that a dataset added meanwhile shifts no page.
        every = sorted(self._catalog.datasets(request.names), key=lambda one: one.name.casefold())
        rest = [one for one in every if one.name.casefold() > request.page_token]
        page = rest[: _page_size(request.page_size)]
        while len(page) > 1 and sum(len(one.samples) for one in page) > _SAMPLES_PER_PAGE:
            page.pop()
        token = page[-1].name.casefold() if len(page) < len(rest) else ""
        return pb.ListDatasetsResponse(datasets=_dumped(page), next_page_token=token)

    def ListLabels(self, request: pb.ListLabelsRequest, context: object) -> pb.ListLabelsResponse:
        every = self._catalog.labels()
        names = ["", *(one.name for one in every)]
        if request.page_token not in names:
            raise InputError("That page token is not from this list. Start again without one.")
        rest = every[names.index(request.page_token) :]
        page = rest[: _page_size(request.page_size)]
        token = page[-1].name if len(page) < len(rest) else ""
        return pb.ListLabelsResponse(labels=_dumped(page), next_page_token=token)

    def Search(
        self, request: pb.SearchRequest, context: object
    ) -> Iterator[results_pb2.SearchResult]:
        for result in self._catalog.search_many(
            [query_text(query) for query in request.queries],
            datasets=request.datasets,
            labels=_by_name(request.labels),
            **_if_set(request, "threshold", "best"),
        ):
            yield to_message(results_pb2.SearchResult, result)

    def StreamCells(
        self, request: pb.StreamCellsRequest, context: object
    ) -> Iterator[results_pb2.CellBatch]:
        for batch in self._catalog.stream_cells(
            query_text(request.query),
            datasets=request.datasets,
            labels=_by_name(request.labels),
            coordinates=request.coordinates,
            **_if_set(request, "threshold"),
        ):
            yield from pack(batch)

    def Annotate(
        self, request: pb.AnnotateRequest, context: object
    ) -> Iterator[pb.AnnotateResponse]:
        options = _if_set(request, "threshold", "refine")
        result = self._catalog.annotate(
            request.dataset, _by_name(request.labels) or None, **options
        )
        yield pb.AnnotateResponse(summary=to_message(results_pb2.AnnotationSummary, result.summary))
        for batch in result.batches if request.cells else ():
            yield from (pb.AnnotateResponse(cells=message) for message in pack(batch))

    def Describe(self, request: pb.DescribeRequest, context: object) -> results_pb2.Description:
        options: dict[str, Any] = _if_set(request, "by", "query", "reference") | {
            "scale": request.scale or "absolute"
        }
        result = self._catalog.describe(
            request.dataset, automatic_floor=request.automatic_floor, **options
        )
        return to_message(results_pb2.Description, result)

    def Gate(self, request: pb.GateRequest, context: object) -> Iterator[pb.GateResponse]:
        options = {k: v for k, v in given_fields(request).items() if k not in ("dataset", "cells")}
        result = self._catalog.gate(request.dataset, **options)
        yield pb.GateResponse(strategy=strategy_to_message(result.strategy))
        for batch in result.batches if request.cells else ():
            yield from (pb.GateResponse(cells=message) for message in pack(batch))

    def AddDataset(
        self, request_iterator: Iterator[pb.AddDatasetRequest], context: object
    ) -> Iterator[pb.AddDatasetResponse]:
        return add_uploaded(self._catalog, request_iterator, self._access.upload_bytes)


def _if_set(request: Any, *fields: str) -> dict[str, Any]:
    """Fields that are not set are left to the library's defaults."""
    values = {name: getattr(request, name) for name in fields if request.HasField(name)}
    return values | ({"query": query_text(values["query"])} if "query" in values else {})


def _by_name(labels: Sequence[query_pb2.NamedLabel]) -> dict[str, str]:
    named = {one.name: one.label for one in labels}
    if len(named) < len(labels):
        raise InputError("Two labels have the same name.")
    return named


def _page_size(asked: int) -> int:
    if asked < 0:
        raise InputError("A page size cannot be negative.")
    return min(asked or LARGEST_PAGE, LARGEST_PAGE)


def _dumped(models: Iterable[Named]) -> list[Any]:
    return [model.model_dump() for model in models]
