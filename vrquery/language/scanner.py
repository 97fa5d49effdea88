"""Cuts a text into the grammar's tokens. The vocabulary decides where a marker's name ends."""

import re
from collections.abc import Collection
from functools import cache
from typing import NoReturn

from lark import Lark, Token

from vrquery.errors import QueryError
from vrquery.markers.vocabulary import lookup
from vrquery.resources import read_resource

# One character for one, so that positions in the plain text are positions in the typed one.
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻–—‐‑＋^", "0123456789+−−−--+ ")
_LONGEST_NAME = 40
_VALUES = ("LEVEL", "SCORE", "SIGN")
_NAME_CHARACTERS = re.compile(r"(?:[\w./']|[-−](?=\w)| (?=\w))*")
_NAME_BREAK = re.compile(r"(?<=\w)(?=[^\w.]|_|$|(?i:hi|lo|dim|int|bright|pos|neg|mid|med))")
_SPACE = re.compile(r"\s*")
_SCORE_LIKE = re.compile(r"[-−]\d+$")

_EXPECTED = {
    "MARKER": "a marker",
    "TYPE_NAME": "a [cell type]",
    "SCORE": "a score (+7)",
    "SIGN": "a sign (+ or -)",
    "LEVEL": "a level (hi, lo)",
    "NUMBER": "a number",
    "WORD": "a name or value",
    "COMPARISON": "a comparison (=, !=, <, >)",
    "MEMBERSHIP": "'in'",
    "_ELSE": "'else'",
    "_CLOSE": "')'",
    "_CLOSE_CHOICE": "'}'",
    "_OPEN": "'('",
    "_OR": "'and' or 'or' before a (label) in parentheses",
    "_ALSO": "'and'",
    "$END": "the end",
}


@cache
def grammar() -> Lark:
    return Lark(read_resource("grammar/query.lark"), start="query", parser="lalr")


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    """The grammar's terminals, in the order in which they are tried."""
    patterns = {term.name: re.compile(term.pattern.to_regexp()) for term in grammar().terminals}
    last = (*_VALUES, "WORD", "MARKER")
    order = [name for name in patterns if name not in last] + list(last)
    return {name: patterns[name] for name in order}


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self._plain = text.translate(_PLAIN)
        self._at = 0
        self._expects_negatives = False

    def next_token(self, accepted: Collection[str]) -> Token | None:
        """The next token, of a type that the parser accepts here. None at the end."""
        start = self._skip_space(self._at)
        if start == len(self.text):
            return None
        for kind, pattern in _patterns().items():
            if kind in accepted and (match := pattern.match(self._plain, start)):
                if kind == "SCORE" and self._sign_then_marker(start):
                    continue
                self._at = self._marker_end(start) if kind == "MARKER" else match.end()
                self._expects_negatives |= kind == "_DOWN" or match[0].lower().startswith(
                    "relative"
                )
                source = self.text if kind in ("QUOTED", "TYPE_NAME", "WORD") else self._plain
                return Token(kind, source[start : self._at], start, end_pos=self._at)
        raise self.unexpected(accepted, start)

    def unexpected(self, accepted: Collection[str], start: int) -> QueryError:
        wanted = [text for kind, text in _EXPECTED.items() if kind in accepted]
        if "MARKER" in accepted:
            wanted = wanted[:2]
        found = "".join(self.text[start:].split()[:1])
        choices = " or ".join(filter(None, [", ".join(wanted[:-1]), *wanted[-1:]]))
        ending = f"found '{found}'" if found else "the text ends"
        span = start, start + len(found)
        return QueryError(f"Expected {choices}, but {ending}.", self.text, span)

    def _fail(self, message: str, start: int, end: int, *suggestions: str) -> NoReturn:
        raise QueryError(message, self.text, (start, end), suggestions)

    def _skip_space(self, at: int) -> int:
        return _SPACE.match(self._plain, at).end()  # type: ignore[union-attr]

    def _has_value(self, at: int) -> bool:
        at = self._skip_space(at)
        return any(_patterns()[kind].match(self._plain, at) for kind in _VALUES)

    def _known_ends(self, start: int) -> list[int]:
        """Where names from the vocabulary that start here end, longest first."""
        stretch = self._plain[start : start + _LONGEST_NAME + 1]
        reach = _NAME_CHARACTERS.match(stretch).end()  # type: ignore[union-attr]
        ends = [gap.start() for gap in _NAME_BREAK.finditer(stretch) if gap.start() <= reach]
        return [start + end for end in reversed(ends) if _is_one_name(stretch[:end])]

    def _sign_then_marker(self, at: int) -> bool:
        """In `CD3+4-1BB+`, the 4 starts a name."""
        ends = self._known_ends(at + 1) if self._plain[at + 2 : at + 3].strip() else []
        return any(" " not in self._plain[at:end] and self._has_value(end) for end in ends)

    def _marker_end(self, start: int) -> int:
        ends = self._known_ends(start)
        for end in ends:
            if self._has_value(end):
                self._check_one_reading(start, end, longest=ends[0])
                return end
        if ends and not re.match(r"[\w.]", self._plain[ends[0] :]):
            self._no_value(start, ends[0])
        return self._unknown_end(start)

    def _check_one_reading(self, start: int, end: int, longest: int) -> None:
        name, rest = self._plain[start:end], self._plain[end:longest]
        if _SCORE_LIKE.match(rest) and not name[-1].isdigit() and not self._expects_negatives:
            self._two_readings(start, longest, f'"{name}{rest}"+', f'"{name}"{rest}')

    def _unknown_end(self, start: int) -> int:
        word = _patterns()["MARKER"].match(self._plain, start)[0]  # type: ignore[index]
        end = start + len(word)
        if word.isdigit():
            self._fail(f"Expected a marker, but found '{word}'. Decimals take a point.", start, end)
        for hyphen in re.finditer(r"(?<=\w\w)-(?=\w)", word):
            left, right = word[: hyphen.start()], start + hyphen.end()
            if any(map(self._has_value, self._known_ends(right))):
                rest = self._plain[right:end]
                self._two_readings(start, end, f'"{word.rstrip("-")}"', f'"{left}"- {rest}')
        name = word.rstrip("-")
        if digits := re.search(r"-[\d.]+$", name):
            self._two_readings(start, end, f'"{name}"+', f'"{name[: digits.start()]}"{digits[0]}')
        if self._has_value(start + len(name)):
            return start + len(name)
        for at in range(start + 1, end):
            if (level := _patterns()["LEVEL"].match(self._plain, at)) and level.end() >= end:
                return at
        return self._no_value(start, start + len(name))

    def _two_readings(self, start: int, end: int, *readings: str) -> NoReturn:
        self._fail(
            f"'{self.text[start:end]}' can be read in two ways. Quote the marker's name: "
            f"{readings[0]} or {readings[1]}.",
            start,
            end,
            *readings,
        )

    def _no_value(self, start: int, end: int) -> NoReturn:
        name = self.text[start:end]
        hint = (
            ""
            if lookup(name)
            else ' Put quotes around a "name with spaces", and brackets around a [cell type].'
        )
        self._fail(
            f"Expected a score, sign or level after '{name}', as in {name}+7, {name}+ or "
            f"{name} hi.{hint}",
            start,
            end,
        )


def _is_one_name(text: str) -> bool:
    """`Ly6G-Ly6C` spells an alias of Gr-1, but it is two terms."""
    return bool(lookup(text)) and not any(
        lookup(text[: dash.start()]) and lookup(text[dash.end() :])
        for dash in re.finditer("[-−]", text)
    )
