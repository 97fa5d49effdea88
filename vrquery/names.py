"""Names and counts for display."""

from collections.abc import Sequence
from os.path import commonprefix

_WORTH_CUTTING = 12


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def without_shared_ending(names: Sequence[str]) -> list[str]:
    """Instrument software gives every file the same long ending, which hides what differs."""
    shared = len(commonprefix([name[::-1] for name in names]))  # noqa: RUF071 (not paths)
    if len(names) < 2 or not _WORTH_CUTTING <= shared < min(map(len, names)):
        return list(names)
    return [name[:-shared] + "…" for name in names]
