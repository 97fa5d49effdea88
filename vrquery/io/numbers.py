"""Turns columns of text into numbers, with one decimal mark for the whole file."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from vrquery.errors import InputError

_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "-"]
_GROUPING = {".": ",", ",": "."}
_SPACES = " '’\xa0\u202f"
# Zero-padded codes such as 007 are names, not numbers.
_PADDED_CODE = r"^0\d+$"


def with_numbers(
    headers: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    decimal: str | None,
    comma_is_likely: bool,
) -> list[pa.ChunkedArray]:
    """Each column as float64 if all of it is numbers, and else as text."""
    if decimal not in (None, *_GROUPING):
        raise InputError("--decimal is either '.' or ','")
    missing = pa.array(_MISSING)
    texts = [pc.if_else(pc.is_in(column, missing), None, column) for column in columns]
    point = [None if decimal == "," else as_numbers(text, ".") for text in texts]
    is_plain = not comma_is_likely and not any(
        pc.any(pc.match_substring(text, ",")).as_py() for text in texts
    )
    chosen = point
    if decimal == "," or (decimal is None and not is_plain):
        comma = [as_numbers(text, ",") for text in texts]
        chosen = comma if decimal else _choose(headers, texts, point, comma)
    return [
        pc.if_else(pc.equal(column, ""), None, column) if numbers is None else numbers
        for column, numbers in zip(columns, chosen, strict=True)
    ]


def as_numbers(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    if pc.any(pc.match_substring_regex(text[:1000], _PADDED_CODE)).as_py():
        return None
    if mark == ".":
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    groups = f"[{_GROUPING[mark]}{_SPACES}]"
    whole = rf"[1-9]\d{{0,2}}(?:{groups}\d{{3}})+|\d+"
    number = rf"^[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    if pc.all(pc.match_substring_regex(text, number)).as_py() is False:
        return None
    bare = pc.replace_substring(pc.replace_substring_regex(text, groups, ""), "−", "-")
    return pc.replace_substring(bare, mark, ".").cast(pa.float64())


def _choose(
    headers: Sequence[str],
    texts: Sequence[pa.ChunkedArray],
    point: list[pa.ChunkedArray | None],
    comma: list[pa.ChunkedArray | None],
) -> list[pa.ChunkedArray | None]:
    """The reading under which more columns are numbers. A tie that matters is an error."""
    lead = sum(numbers is not None for numbers in point) - sum(n is not None for n in comma)
    if lead:
        return point if lead > 0 else comma
    for header, text, one, other in zip(headers, texts, point, comma, strict=True):
        if one is not None and other is not None and not one.equals(other):
            example = text.filter(pc.not_equal(one, other))[0]
            raise InputError(
                f"'{example}' in column {header} is one number with a decimal point and another "
                "with a decimal comma. Say which the file uses: --decimal . or --decimal ,"
            )
    return point
