"""Starts and stops the service."""

import signal
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from vrquery.catalog import Catalog
from vrquery.errors import ServerError, VrqueryError
from vrquery.language.query import Label, Query, Term
from vrquery.remote.v1 import service_pb2, service_pb2_grpc
from vrquery_server.access import DRAIN_SECONDS, Access
from vrquery_server.calls import CallGuard
from vrquery_server.service import Service

if TYPE_CHECKING:
    from vrquery_server.web_server import WebServer

SERVICE_NAME = service_pb2.DESCRIPTOR.services_by_name["VrqueryService"].full_name


class Server:
    """Listens from the moment it is made. Port 0 picks a free one; `web_port` adds the page."""

    def __init__(
        self, catalog: Catalog, port: int, access: Access | None = None, web_port: int | None = None
    ) -> None:
        access = access or Access()
        catalog.open(create=bool(access.write_token))
        self._catalog = catalog
        self._health = health.HealthServicer()
        self._grpc = grpc.server(
            ThreadPoolExecutor(access.concurrent_calls, thread_name_prefix="vrquery-call"),
            interceptors=[CallGuard(access, catalog.path)],
            maximum_concurrent_rpcs=access.concurrent_calls,
            # Or a second server would share the port in silence.
            options=[("grpc.so_reuseport", 0)],
        )
        service_pb2_grpc.add_VrqueryServiceServicer_to_server(Service(catalog, access), self._grpc)  # type: ignore[no-untyped-call]
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        self._health.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
        names = [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._grpc)
        self.address = access.address(self._listen(access, port))
        self.web: WebServer | None = None
        if web_port is not None:
            from vrquery_server import web_server

            self.web = web_server.WebServer(catalog, access, web_port)
        self._grpc.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def warm_up(self) -> None:
        """Loads or compiles what a search needs, so that no caller waits for that."""
        for dataset in sorted(self._catalog.datasets(), key=lambda one: one.cells)[:1]:
            label = Label(parts=(Term(marker=dataset.markers[0].name, score=0),), scale="absolute")
            with suppress(VrqueryError):  # callers will meet it, and be told
                self._catalog.search(Query(selection=label), datasets=dataset.name)

    def stop(self) -> None:
        """Refuses new calls and lets running ones finish."""
        self._health.enter_graceful_shutdown()
        drained = self._grpc.stop(DRAIN_SECONDS)
        if self.web:
            self.web.stop()
        drained.wait()

    def run_until_signalled(self, announce: Callable[[], None]) -> None:
        signalled = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: signalled.set())
        with self:
            announce()
            # The signal may land on another thread, and is only handled once this one wakes.
            while not signalled.wait(0.2):
                pass

    def _listen(self, access: Access, port: int) -> int:
        address = access.address(port)
        try:
            if not (access.certificate and access.key):
                return self._grpc.add_insecure_port(address)
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(access.certificate, access.key)
            pair = access.key.read_bytes(), access.certificate.read_bytes()
            return self._grpc.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        except OSError as error:
            raise ServerError(f"The TLS certificate and key cannot be used: {error}") from None
        except RuntimeError:
            raise ServerError(f"Cannot listen on {address}. Is the port in use?") from None
