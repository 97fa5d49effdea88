"""Who may call, and the limits on what they ask. gRPC and the web page share these rules."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path

from vrquery.errors import ServerError
from vrquery.remote.status import is_loopback

SHORTEST_TOKEN = 16
DRAIN_SECONDS = 30


@dataclass(frozen=True)
class Access:
    """The default is loopback, with no token and no writes."""

    host: str = "127.0.0.1"
    token: str = field(default="", repr=False)
    write_token: str = field(default="", repr=False)
    certificate: Path | None = None
    key: Path | None = None
    # Names under which browsers reach the page, beyond `host` and loopback.
    web_hosts: tuple[str, ...] = ()
    concurrent_calls: int = 64
    upload_bytes: int = 20 * 2**30

    def __post_init__(self) -> None:
        for token in filter(None, (self.token, self.write_token)):
            if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
                raise ServerError(
                    f"A token is at least {SHORTEST_TOKEN} printable ASCII characters."
                )
        if self.write_token and self.write_token == self.token:
            raise ServerError("The write token must differ from the token for reading.")
        if bool(self.certificate) != bool(self.key):
            raise ServerError("TLS needs both --tls-cert and --tls-key.")
        if not is_loopback(self.host) and not (self.token and self.certificate):
            raise ServerError(
                f"Others can reach {self.host}, so serving on it needs a token (VRQUERY_TOKEN) "
                "and TLS (--tls-cert and --tls-key)."
            )

    def may_read(self, offered: str) -> bool:
        return not self.token or _same(offered, self.token) or self.may_write(offered)

    def may_write(self, offered: str) -> bool:
        return bool(self.write_token) and _same(offered, self.write_token)

    def address(self, port: int) -> str:
        host = self.host.strip("[]")
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _same(offered: str, token: str) -> bool:
    return hmac.compare_digest(offered.encode(), token.encode())
