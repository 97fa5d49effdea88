"""What happens around every call: access, cancellation, error statuses and one log line."""

import json
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import grpc

from vrquery.compute import abandon_check
from vrquery.errors import VrqueryError
from vrquery.remote.status import to_status
from vrquery_server.access import Access

log = logging.getLogger("vrquery.server")

_OPEN_SERVICE = "/grpc.health.v1.Health/"
_WRITES = "/AddDataset"


class RefusalError(Exception):
    """Ends a call with this status."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def log_call(method: str, status: object, started: float, peer: str) -> None:
    """Queries and tokens are never logged."""
    if log.isEnabledFor(logging.INFO):
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        spent = round((time.perf_counter() - started) * 1000, 2)
        log.info(
            json.dumps({"time": now, "method": method, "status": status, "ms": spent, "peer": peer})
        )


def without_paths(error: Exception, catalog: Path) -> str:
    """Callers need not learn where things are on this machine."""
    return str(error).replace(str(catalog), "(the server)").replace(f"{tempfile.gettempdir()}/", "")


class CallGuard(grpc.ServerInterceptor):
    def __init__(self, access: Access, catalog: Path) -> None:
        self._access, self._catalog = access, catalog

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method
        if handler is None or method.startswith(_OPEN_SERVICE):
            return handler
        offered = dict(handler_call_details.invocation_metadata).get("authorization", "")
        token = offered.partition(" ")[2].strip()
        sides = (handler.request_streaming, handler.response_streaming)
        shape = "_".join("stream" if streams else "unary" for streams in sides)
        behavior: Callable[..., Any] = getattr(handler, shape)

        def unary(request: Any, context: grpc.ServicerContext) -> Any:
            with self._guarded(method, token, context):
                return behavior(request, context)

        def streaming(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._guarded(method, token, context):
                yield from behavior(request, context)

        return handler._replace(**{shape: streaming if handler.response_streaming else unary})

    @contextmanager
    def _guarded(self, method: str, token: str, context: grpc.ServicerContext) -> Iterator[None]:
        def stop_if_abandoned() -> None:
            if not context.is_active():
                raise RefusalError(grpc.StatusCode.CANCELLED, "The caller has gone.")

        started, code, peer = time.perf_counter(), grpc.StatusCode.CANCELLED, context.peer()
        abandon_check.set(stop_if_abandoned)
        try:
            self._admit(method, token)
            yield
            code = grpc.StatusCode.OK
        except grpc.RpcError:  # an upload broke off
            context.abort(code, "The caller has gone.")
        except RefusalError as refusal:
            context.abort(code := refusal.code, str(refusal))
        except VrqueryError as error:
            status = to_status(error, without_paths(error, self._catalog))
            code = status.code
            context.abort_with_status(status)
        except Exception:
            log.exception("%s failed", method)
            context.abort(
                code := grpc.StatusCode.INTERNAL, "The server failed; its log has the cause."
            )
        finally:
            if code == grpc.StatusCode.CANCELLED and context.time_remaining() < 0.05:
                code = grpc.StatusCode.DEADLINE_EXCEEDED
            log_call(method, code.name, started, peer)

    def _admit(self, method: str, token: str) -> None:
        if not self._access.may_read(token):
            raise RefusalError(grpc.StatusCode.UNAUTHENTICATED, "This server needs a valid token.")
        if method.endswith(_WRITES) and not self._access.may_write(token):
            cause = (
                "Adding needs the write token." if self._access.write_token else "It is read-only."
            )
            raise RefusalError(grpc.StatusCode.PERMISSION_DENIED, cause)
