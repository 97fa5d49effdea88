"""`Client`: a catalog behind a server."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import grpc

from vrquery.compute import Progress, no_progress
from vrquery.datasets import Dataset
from vrquery.errors import ServerError
from vrquery.gating.options import GateOptions
from vrquery.gating.strategies import Gating, Strategy
from vrquery.io.label_files import Labels, read_labels
from vrquery.language.library import CellType
from vrquery.language.query import Query, Scale
from vrquery.ports import GRPC_PORT
from vrquery.remote.messages import from_message, named_labels, unpack
from vrquery.remote.status import is_loopback, to_error
from vrquery.remote.v1 import service_pb2 as pb
from vrquery.remote.v1.query_pb2 import QueryInput
from vrquery.remote.v1.service_pb2_grpc import VrqueryServiceStub
from vrquery.search.annotations import Annotation, AnnotationSummary, check_label_count
from vrquery.search.descriptions import Description
from vrquery.search.results import CellBatch, SearchResult
from vrquery.searcher import Names, Searcher, check_batch_size, check_one_definition

if TYPE_CHECKING:
    from vrquery.io.sources import Data

_LARGEST_RESPONSE = 1 << 30


class Client(Searcher):
    """Searches a server's catalog exactly as `Catalog` searches a local one.

    Any address but loopback is reached over TLS; `ca_file` names the certificate to trust, and
    turns TLS on for loopback too. `token` defaults to VRQUERY_TOKEN. `timeout` is in seconds.
    """

    def __init__(
        self,
        address: str = f"localhost:{GRPC_PORT}",
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> None:
        host, _, port = address.rpartition(":")
        host, port = (host, port) if port.isdigit() else (address, str(GRPC_PORT))
        self.address = f"{host}:{port}"
        options = [
            ("grpc.max_receive_message_length", _LARGEST_RESPONSE),
            ("grpc.enable_http_proxy", int(not is_loopback(host))),
        ]
        if ca_file or not is_loopback(host):
            trusted = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
            self._channel = grpc.secure_channel(self.address, trusted, options)
        else:
            self._channel = grpc.insecure_channel(self.address, options)
        self._stub = VrqueryServiceStub(self._channel)  # type: ignore[no-untyped-call]
        token = (token or os.environ.get("VRQUERY_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise ServerError("A token is printable ASCII.")
        metadata = [("authorization", f"Bearer {token}")] if token else None
        self._call: dict[str, Any] = {"metadata": metadata, "timeout": timeout}

    def __repr__(self) -> str:
        return f"Client({self.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def datasets(self, names: Names = None) -> list[Dataset]:
        pages = self._pages(self._stub.ListDatasets, pb.ListDatasetsRequest(names=_names(names)))
        return [from_message(Dataset, one) for page in pages for one in page.datasets]

    def labels(self) -> list[CellType]:
        pages = self._pages(self._stub.ListLabels, pb.ListLabelsRequest())
        return [from_message(CellType, one) for page in pages for one in page.labels]

    def search_many(
        self,
        queries: Sequence[str | Query],
        *,
        datasets: Names = None,
        threshold: float | None = None,
        best: int = 10,
        labels: Labels | None = None,
    ) -> list[SearchResult]:
        check_batch_size(queries)
        request = pb.SearchRequest(
            queries=[QueryInput(text=str(query)) for query in queries],
            datasets=_names(datasets),
            threshold=threshold,
            best=best,
            labels=named_labels(read_labels(labels or {})),
        )
        return [from_message(SearchResult, one) for one in self._stream(self._stub.Search, request)]

    def stream_cells(
        self,
        query: str | Query,
        *,
        datasets: Names = None,
        threshold: float | None = None,
        labels: Labels | None = None,
        coordinates: bool = False,
    ) -> Iterator[CellBatch]:
        request = pb.StreamCellsRequest(
            query=QueryInput(text=str(query)),
            datasets=_names(datasets),
            threshold=threshold,
            labels=named_labels(read_labels(labels or {})),
            coordinates=coordinates,
        )
        return map(unpack, self._stream(self._stub.StreamCells, request))

    def annotate(
        self,
        dataset: str,
        labels: Labels | None = None,
        *,
        threshold: float | None = None,
        refine: bool = True,
    ) -> Annotation:
        named = None if labels is None else read_labels(labels)
        check_label_count(named)
        request = pb.AnnotateRequest(
            dataset=dataset,
            labels=named_labels(named or {}),
            threshold=threshold,
            refine=refine,
            cells=True,
        )
        first, *rest = self._stream(self._stub.Annotate, request)
        batches = tuple(unpack(response.cells) for response in rest)
        return Annotation(from_message(AnnotationSummary, first.summary), batches)

    def describe(
        self,
        dataset: str,
        *,
        by: str | None = None,
        query: str | Query | None = None,
        scale: Scale = "absolute",
        reference: str | None = None,
        automatic_floor: bool = False,
    ) -> Description:
        check_one_definition(by, query)
        request = pb.DescribeRequest(
            dataset=dataset,
            by=by,
            query=None if query is None else QueryInput(text=str(query)),
            scale=scale,
            reference=reference,
            automatic_floor=automatic_floor,
        )
        with self._errors():
            return from_message(Description, self._stub.Describe(request, **self._call))

    def gate(self, dataset: str, **options: Any) -> Gating:
        request = pb.GateRequest(
            dataset=dataset, cells=True, **GateOptions.checked(options).model_dump()
        )
        first, *rest = self._stream(self._stub.Gate, request)
        batches = tuple(unpack(response.cells) for response in rest)
        return Gating(from_message(Strategy, first.strategy), batches)

    def add(
        self,
        data: "Data",
        *,
        name: str,
        replace: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        from vrquery.remote.upload import Upload

        progress = progress or no_progress
        with tempfile.TemporaryDirectory() as scratch:
            upload = Upload(data, name, replace, options, Path(scratch))
            for response in self._stream(self._stub.AddDataset, upload.requests(progress)):
                if response.HasField("progress"):
                    progress(
                        response.progress.stage, response.progress.done, response.progress.total
                    )
        added = from_message(Dataset, response.dataset)
        return added.model_copy(update={"advice": (*upload.notes, *added.advice)})

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise to_error(cast(grpc.Call, error), self.address) from None

    def _stream(self, method: Callable[..., Any], request: object) -> Iterator[Any]:
        call = method(request, **self._call)
        try:
            with self._errors():
                yield from call
        finally:
            call.cancel()  # a reader that stops early stops the server's work too

    def _pages(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        while True:
            with self._errors():
                page = method(request, **self._call)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
