"""The search page and the calls behind it."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic_core import to_json

from vrquery.catalog import Catalog
from vrquery.errors import CatalogError, NotFoundError, QueryError, VrqueryError
from vrquery.io.tables_out import write_csv
from vrquery.language.parser import parse
from vrquery.language.printer import print_term
from vrquery.language.query import Term
from vrquery.markers.vocabulary import spellings
from vrquery.search.overview import overviews
from vrquery.search.results import no_cells
from vrquery_server.access import Access
from vrquery_server.calls import without_paths
from vrquery_server.web_guard import WebGuard

_MOST_POINTS = 40_000
_ROWS_PER_PIECE = 65_536


def create_app(catalog: Catalog, access: Access) -> WebGuard:
    app = FastAPI(openapi_url=None)

    @app.exception_handler(VrqueryError)
    def explain(_: Request, error: VrqueryError) -> Response:
        problem: dict[str, Any] = {"error": without_paths(error, catalog.path)}
        if isinstance(error, QueryError):
            problem |= {"text": error.text, "span": error.span, "suggestions": error.suggestions}
        is_ours = isinstance(error, CatalogError)
        return JSONResponse(
            problem, 404 if isinstance(error, NotFoundError) else 409 if is_ours else 400
        )

    @app.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return JSONResponse({"error": f"{problem['loc'][-1]}: {problem['msg']}."}, 400)

    @app.get("/api/catalog")
    def contents() -> Response:
        datasets: list[dict[str, Any]] = [
            one.model_dump(exclude={"samples"}) | {"cells": one.cells, "samples": len(one.samples)}
            for one in catalog.datasets()
        ]
        names = [(spelling, marker.name) for spelling, marker in spellings()]
        names += [
            (m["name"], m["name"])
            for one in datasets
            for m in one["markers"]
            if "|" not in m["name"]
        ]
        # Each spelling, its marker, and how to write that marker in a query.
        markers = [
            (a, b, print_term(Term(marker=b, score=10, level="+"))[:-1])
            for a, b in dict.fromkeys(names)
        ]
        return _json({"datasets": datasets, "labels": catalog.labels(), "markers": markers})

    @app.get("/api/parse")
    def read(q: str) -> Response:
        return _json(parse(q).summary())

    @app.get("/api/search")
    def search(q: str, threshold: float | None = None) -> Response:
        return _json(catalog.search(q, threshold=threshold, best=0))

    @app.get("/api/overview")
    def overview(
        q: str, dataset: str, sample: str | None = None, threshold: float | None = None
    ) -> Response:
        """The histogram is of the whole dataset; `sample` chooses whose points are sent."""
        batches = catalog.stream_cells(q, datasets=dataset, threshold=threshold, coordinates=True)
        found = overviews(batches, _MOST_POINTS, {dataset: sample} if sample else {})
        if not found:
            raise NotFoundError(f"{dataset} cannot answer this query.")
        (only,) = found.values()
        points = {
            key: np.round(values.astype(float), 2).tolist() for key, values in only.points().items()
        }
        return _json({"histogram": only.histogram.tolist(), "points": points})

    @app.get("/api/samples.csv")
    def samples_csv(q: str, threshold: float | None = None) -> Response:
        frame = catalog.search(q, threshold=threshold, best=0).to_frame()
        return _csv("samples.csv", [pa.Table.from_pandas(frame, preserve_index=False)])

    @app.get("/api/cells.csv")
    def cells_csv(q: str, threshold: float | None = None) -> Response:
        batches = chain([no_cells()], catalog.stream_cells(q, threshold=threshold))
        return _csv("cells.csv", (batch.to_arrow() for batch in batches))

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "page", html=True))
    return WebGuard(app, access)


def _json(content: object) -> Response:
    return Response(to_json(content), media_type="application/json")


def _csv(name: str, tables: Iterable[pa.Table]) -> Response:
    def pieces() -> Iterator[bytes]:
        for n, table in enumerate(tables):
            for start in range(0, max(len(table), 1), _ROWS_PER_PIECE):
                with io.BytesIO() as file:
                    write_csv(table.slice(start, _ROWS_PER_PIECE), file, header=n == start == 0)
                    yield file.getvalue()

    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(pieces(), media_type="text/csv", headers=headers)
