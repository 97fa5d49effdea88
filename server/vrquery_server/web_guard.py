"""What happens around every web request: host and token checks, limits and one log line."""

import base64
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vrquery.remote.status import is_loopback
from vrquery_server.access import Access
from vrquery_server.calls import log_call

_HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "private, no-cache",
}


class WebGuard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._hosts = {name.strip("[]").lower() for name in (access.host, *access.web_hosts)}
        self._running = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        respond = self._refusal(Headers(scope=scope), scope["path"]) or self._app
        self._running += 1
        try:
            return await respond(scope, receive, send_guarded)
        finally:
            self._running -= 1
            log_call(scope["path"], status, started, (scope.get("client") or [""])[0])

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        # Another site can point its own name at this address; its requests then carry that name.
        host = _host_name(headers.get("host", ""))
        if not is_loopback(host) and host not in self._hosts:
            return _refuse(400, "This host name is not served. See `vrquery serve --web-host`.")
        if path.startswith("/api/") and headers.get("sec-fetch-site") in (
            "cross-site",
            "same-site",
        ):
            return _refuse(403, "Other sites cannot call this server.")
        if not self._access.may_read(_offered_token(headers.get("authorization", ""))):
            refusal = _refuse(401, "Enter the token as the password, with any user name.")
            refusal.headers["www-authenticate"] = 'Basic realm="vrquery"'
            return refusal
        if self._running >= self._access.concurrent_calls:
            return _refuse(429, "The server is busy. Try again in a moment.")
        return None


def _refuse(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _offered_token(authorization: str) -> str:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.strip()
    try:
        return base64.b64decode(value).decode().partition(":")[2]
    except ValueError:
        return ""
