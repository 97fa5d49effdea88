"""Typed queries back to text."""

import re
from decimal import Decimal

from vrquery.language.query import (
    Choice,
    Combination,
    Contest,
    Filter,
    Label,
    Negation,
    Part,
    Query,
    Selection,
    Term,
    TypeName,
    terms_in,
)
from vrquery.markers.vocabulary import lookup

_BARE_KNOWN = re.compile(r"[^\W_][\w./-]*")
_BARE_UNKNOWN = re.compile(r"[A-Za-z]+\d[A-Z\d]*")
_BARE_VALUE = re.compile(r"(?!(?:and|in|not)\b)[A-Za-z0-9_.+-]+", re.IGNORECASE)


def print_query(query: Query) -> str:
    text = print_selection(query.selection)
    if query.denominator:
        text += f" of {_operand(query.denominator)}"
    if query.filters:
        text += " where " + " and ".join(map(_filter, query.filters))
    return text


def print_selection(selection: Selection) -> str:
    match selection:
        case Combination():
            return f" {selection.operator} ".join(
                print_selection(operand) if isinstance(operand, Negation) else _operand(operand)
                for operand in selection.operands
            )
        case Negation():
            return f"not {_operand(selection.operand)}"
        case Contest():
            margin = f" by {number(selection.margin)}" if selection.margin else ""
            return f"{_operand(selection.winner)} beats {_operand(selection.rival)}{margin}"
    scale = "" if selection.scale == _implied_scale(selection) else f"{selection.scale}: "
    threshold = "" if selection.threshold is None else f" >= {number(selection.threshold)}"
    return f"{scale if selection.scale else ''}{_parts(selection.parts)}{threshold}"


def print_term(term: Term) -> str:
    value = term.level or f"{'-' if term.score < 0 else '+'}{number(abs(term.score))}"
    if lookup(term.marker):
        is_bare = bool(_BARE_KNOWN.fullmatch(term.marker))
    else:
        is_bare = bool(_BARE_UNKNOWN.fullmatch(term.marker)) and value[0] == "+"
    weight = "" if term.weight == 1 else f"*{number(term.weight)}"
    return f"{term.marker if is_bare else _quoted(term.marker)}{value}{'!' * term.required}{weight}"


def number(value: float) -> str:
    """The shortest decimal that reads back as this value."""
    return f"{Decimal(repr(float(value) + 0.0)).normalize():f}"


def _implied_scale(label: Label) -> str | None:
    terms = list(terms_in(label.parts))
    if not terms:
        return None
    if all(term.level for term in terms):
        return "calibrated"
    return None if any(term.level or term.score < 0 for term in terms) else "absolute"


def _operand(selection: Selection) -> str:
    text = print_selection(selection)
    return text if re.fullmatch(r"\[[^]]*\]", text) else f"({text})"


def _parts(parts: tuple[Part, ...]) -> str:
    return " ".join(map(_part, parts))


def _part(part: Part) -> str:
    match part:
        case TypeName():
            return f"[{part.name}]"
        case Choice():
            return "{" + " else ".join(map(_parts, part.options)) + "}"
    return print_term(part)


def _filter(condition: Filter) -> str:
    values = ", ".join(map(_value, condition.values))
    listed = f"({values})" if condition.operator.endswith("in") else values
    return f"{_value(condition.column)} {condition.operator} {listed}"


def _value(text: str) -> str:
    return text if _BARE_VALUE.fullmatch(text) else _quoted(text)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
