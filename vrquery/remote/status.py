"""The library's errors as gRPC statuses, and back."""

import ipaddress

import grpc
from google.rpc import status_pb2
from grpc_status import rpc_status

from vrquery import errors
from vrquery.remote.v1.query_pb2 import QueryProblem

# The most specific error first.
_CODES: dict[type[errors.VrqueryError], grpc.StatusCode] = {
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.ExistsError: grpc.StatusCode.ALREADY_EXISTS,
    errors.CatalogError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.QueryError: grpc.StatusCode.INVALID_ARGUMENT,
}
# A status travels in metadata, of which clients accept about 8 kB.
_LONGEST_MESSAGE_BYTES, _LONGEST_TEXT = 1000, 500


def to_status(error: errors.VrqueryError, message: str) -> grpc.Status:
    code = next(
        (c for kind, c in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL
    )
    message = message.encode()[:_LONGEST_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=code.value[0], message=message)
    if isinstance(error, errors.QueryError):
        start, end = error.span or (None, None)
        text = error.text if len(error.text) <= _LONGEST_TEXT else ""
        suggestions = [one[:100] for one in error.suggestions]
        status.details.add().Pack(
            QueryProblem(text=text, start=start, end=end, suggestions=suggestions)
        )
    return rpc_status.to_status(status)


def to_error(call: grpc.Call, address: str) -> errors.VrqueryError:
    message, status = call.details() or "", rpc_status.from_call(call)
    for detail in status.details if status else ():
        if detail.Unpack(problem := QueryProblem()):
            span = (problem.start, problem.end) if problem.HasField("start") else None
            return errors.QueryError(message, problem.text, span, problem.suggestions)
    if kind := next((kind for kind, code in _CODES.items() if code == call.code()), None):
        return kind(message)
    if call.code() == grpc.StatusCode.UNAVAILABLE:
        return errors.ServerError(f"No vrquery server answers at {address}: {message}")
    return errors.ServerError(f"{address} answered {call.code().name}: {message}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
