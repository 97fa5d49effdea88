"""Converts between the library's types and protocol messages. Their field names are the same."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import Message
from pydantic import BaseModel, ValidationError

from vrquery.compute import slices
from vrquery.errors import QueryError
from vrquery.gating.strategies import Strategy
from vrquery.language.query import Label, Query
from vrquery.remote.v1 import gating_pb2, query_pb2, results_pb2
from vrquery.search.results import CellBatch

M = TypeVar("M", bound=Message)
T = TypeVar("T", bound=BaseModel)

CELLS_PER_MESSAGE = 65_536


def to_message(kind: type[M], model: BaseModel) -> M:
    return kind(**model.model_dump())


def from_message(kind: type[T], message: Message) -> T:
    return kind.model_validate(message, from_attributes=True)


def strategy_to_message(strategy: Strategy) -> gating_pb2.Strategy:
    """Messages have no lists of lists, so polygons travel flat."""
    fields = strategy.model_dump()
    for step in fields["steps"]:
        step["polygon"] = [value for corner in step["polygon"] for value in corner]
    return gating_pb2.Strategy(**fields)


def given_fields(message: Message) -> dict[str, Any]:
    """The fields that are set, as options for the library."""
    return {
        field.name: value if isinstance(value, str | float | int) else list(value)
        for field, value in message.ListFields()
    }


def named_labels(labels: Mapping[str, str]) -> list[query_pb2.NamedLabel]:
    return [query_pb2.NamedLabel(name=name, label=text) for name, text in labels.items()]


def query_text(given: query_pb2.QueryInput) -> str:
    """Typed terms become text, so that both forms are checked by the one parser."""
    if not given.HasField("label"):
        return given.text
    label = given.label
    terms = [
        {"marker": term.marker, "score": term.score, "level": term.level or None}
        | {"required": term.required, "weight": term.weight if term.HasField("weight") else 1}
        for term in label.terms
    ]
    threshold = label.threshold if label.HasField("threshold") else None
    try:
        fields = {"parts": terms, "scale": label.scale or None, "threshold": threshold}
        return Query(selection=Label.model_validate(fields)).text
    except ValidationError as error:
        problem = error.errors()[0]
        raise QueryError(f"In the typed label, {problem['loc'][-1]}: {problem['msg']}.") from None


def pack(batch: CellBatch) -> Iterator[results_pb2.CellBatch]:
    for rows in slices(len(batch.columns["cell"]), CELLS_PER_MESSAGE):
        message = results_pb2.CellBatch(
            dataset=batch.dataset, revision=batch.revision, sample=batch.sample, labels=batch.labels
        )
        for name, values in batch.columns.items():
            data = values[rows].astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
            message.columns.add(name=name, type=values.dtype.name, data=data)
        yield message


def unpack(message: results_pb2.CellBatch) -> CellBatch:
    columns = {
        column.name: np.frombuffer(column.data, np.dtype(column.type).newbyteorder("<"))
        for column in message.columns
    }
    labels = tuple(message.labels)
    return CellBatch(message.dataset, message.revision, message.sample, columns, labels)
