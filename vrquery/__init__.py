"""vrquery, a search engine for cells.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vrquery.catalog import Catalog as Catalog
    from vrquery.errors import QueryError as QueryError
    from vrquery.errors import VrqueryError as VrqueryError
    from vrquery.indexing.adding import inspect as inspect
    from vrquery.io.export import to_obs as to_obs
    from vrquery.language.parser import parse as parse
    from vrquery.language.query import Query as Query
    from vrquery.remote.client import Client as Client
    from vrquery.search.descriptions import compare_labels as compare_labels
    from vrquery.search.results import SearchResult as SearchResult

_HOMES = {
    "Catalog": "catalog",
    "Client": "remote.client",
    "Query": "language.query",
    "QueryError": "errors",
    "SearchResult": "search.results",
    "VrqueryError": "errors",
    "compare_labels": "search.descriptions",
    "inspect": "indexing.adding",
    "parse": "language.parser",
    "to_obs": "io.export",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vrquery' has no attribute '{name}'")
    return getattr(import_module(f"vrquery.{_HOMES[name]}"), name)
