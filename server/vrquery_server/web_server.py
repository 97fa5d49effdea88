"""Runs the page's web server on a thread beside the gRPC one."""

import socket
import threading

import uvicorn

from vrquery.catalog import Catalog
from vrquery.errors import ServerError
from vrquery_server.access import DRAIN_SECONDS, Access
from vrquery_server.web import create_app


class WebServer:
    def __init__(self, catalog: Catalog, access: Access, port: int) -> None:
        host = access.host.strip("[]")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise ServerError(
                f"Cannot listen on {access.address(port)}: {error.strerror}."
            ) from None
        # Accepted sockets inherit this. Without it, small replies wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        scheme = "https" if access.certificate else "http"
        self.url = f"{scheme}://{access.address(listener.getsockname()[1])}"
        config = uvicorn.Config(
            create_app(catalog, access),
            ssl_certfile=access.certificate,
            ssl_keyfile=access.key,
            log_level="error",
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
