"""Every error that vrquery raises on purpose."""

from collections.abc import Iterable, Sequence

_LISTED_AT_MOST = 12


class VrqueryError(Exception):
    """The root of all errors that a user can act on."""


class QueryError(VrqueryError):
    """A query that cannot be read or answered. `span` is the offending range of `text`."""

    def __init__(
        self,
        message: str,
        text: str = "",
        span: tuple[int, int] | None = None,
        suggestions: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.text = text
        self.span = span
        self.suggestions = tuple(suggestions)


class InputError(VrqueryError):
    """A file or an option that cannot be used."""


class CatalogError(VrqueryError):
    """A catalog that cannot be read or changed."""


class NotFoundError(CatalogError):
    """A catalog, dataset or column that does not exist."""


class ExistsError(CatalogError):
    """A name that is taken."""

    @classmethod
    def for_dataset(cls, name: str) -> "ExistsError":
        return cls(f"A dataset '{name}' exists already. Pass --replace to replace it.")


class ServerError(VrqueryError):
    """A server that cannot start, cannot be reached, or refused a call."""


def listing(names: Iterable[object]) -> str:
    """Names for a message, cut short when there are many."""
    items = [str(name) for name in names]
    shown = ", ".join(items[:_LISTED_AT_MOST])
    hidden = len(items) - _LISTED_AT_MOST
    return f"{shown} and {hidden} more" if hidden > 0 else shown or "none"


def did_you_mean(suggestions: Sequence[str]) -> str:
    return f" Did you mean {' or '.join(suggestions)}?" if suggestions else ""
