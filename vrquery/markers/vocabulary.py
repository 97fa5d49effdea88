"""The known markers, and the rule that makes different spellings one identity."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from vrquery.resources import read_rows

_GREEK = {
    "α": "a", "β": "b", "γ": "g", "δ": "d", "ε": "e", "ζ": "z", "κ": "k", "λ": "l", "ß": "b",
    "alpha": "a", "beta": "b", "gamma": "g", "delta": "d", "epsilon": "e", "zeta": "z",
    "kappa": "k", "lambda": "l", "phosphorylated": "p", "phospho": "p", "receptor": "r",
    "ligand": "l",
}  # fmt: skip
_SPELLED_OUT = re.compile("|".join(_GREEK))
_PUNCTUATION = re.compile(r"[\W_]+")
# CD4-1 is a second CD4 antibody, not CD41.
_AFTER_CD_NUMBER = re.compile(r"(cd\d+)[\W_]+(?=\d)")
# The lower-case p matters: pSTAT9 is a phospho form, PAX9 is not.
_PHOSPHO = re.compile(r"(?i:phospho(?:rylated)?[-_. ]*|p[-_ ])(?=\w)|p(?=[A-Z])")
_TOTAL = re.compile(r"(?i:total[-_. ]*)|t-?(?=[A-Z])")

# A class of antigens, and what each species calls it, best first.
_CLASS_MEMBERS = {
    "MHC II": ("HLA-DR", "HLA-DR/DP/DQ", "I-A/I-E"),
    "MHC I": ("HLA-ABC", "H-2Kb", "H-2Db", "H-2Kd"),
}


class Marker(NamedTuple):
    name: str
    known: bool = False
    species: str = "both"
    surface: bool = False


@lru_cache(maxsize=8192)
def marker_key(name: str) -> str:
    """What is left of a name without case, punctuation and Greek spelling."""
    plain = unicodedata.normalize("NFKC", name).lower()
    latin = _SPELLED_OUT.sub(lambda word: _GREEK[word[0]], plain)
    return _PUNCTUATION.sub("", _AFTER_CD_NUMBER.sub(r"\1x", latin))


@cache
def spellings() -> tuple[tuple[str, Marker], ...]:
    """Every name and alias in the vocabulary, with the marker it names."""
    found = []
    for row in read_rows("labels/markers.tsv"):
        marker = Marker(row["name"], True, row["species"], row["location"] == "surface")
        found += [(name, marker) for name in (marker.name, *row["aliases"].split("|")) if name]
    return tuple(found)


@cache
def _by_key() -> dict[str, Marker]:
    return {marker_key(name): marker for name, marker in spellings()}


def lookup(name: str) -> Marker | None:
    """The marker that this whole name spells, if the vocabulary has it or its protein."""
    known = _by_key()
    # Kappa and lambda have one-letter keys, which `K` and `ligand` share.
    if len(marker_key(name)) == 1 and not re.search("kappa|lambda|κ|λ", name, re.IGNORECASE):
        return None
    if marker := known.get(marker_key(name)):
        return marker
    if (prefix := _PHOSPHO.match(name)) and (base := known.get(marker_key(name[prefix.end() :]))):
        phospho = f"p-{base.name}"
        return known.get(marker_key(phospho), Marker(phospho, known=True))
    if prefix := _TOTAL.match(name):
        return known.get(marker_key(name[prefix.end() :]))
    return None


def identify(name: str) -> Marker:
    """The known marker of this name, or else an unknown one under the cleaned name."""
    if marker := lookup(name):
        return marker
    cleaned = " ".join(re.sub(r'[_"“”]', " ", unicodedata.normalize("NFKC", name)).split())
    if prefix := _PHOSPHO.match(cleaned):
        cleaned = f"p-{cleaned[prefix.end() :]}"
    return Marker(cleaned)


def stand_ins(name: str, species: str) -> tuple[str, ...]:
    """Markers that answer for this one in a dataset that lacks it, best first."""
    if name in _CLASS_MEMBERS:
        return _CLASS_MEMBERS[name]
    is_own_species = identify(name).species == species
    return tuple(
        antigen_class
        for antigen_class, members in _CLASS_MEMBERS.items()
        if name in members and is_own_species
    )


def species_of(panel: Iterable[str]) -> str:
    """`human` or `mouse` if the panel's single-species markers agree, else `unknown`."""
    found = {identify(name).species for name in panel} - {"both"}
    return found.pop() if len(found) == 1 else "unknown"
