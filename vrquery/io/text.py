"""Bytes to text."""

from vrquery.errors import InputError


def decode(content: bytes) -> str:
    from charset_normalizer import from_bytes

    decoded = from_bytes(content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError("The file is not text.")
    return str(decoded)
