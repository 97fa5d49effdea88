"""Near misses for a name. They are only ever suggested, never used in its place."""

from collections.abc import Iterable
from functools import lru_cache

from vrquery.markers.vocabulary import identify, marker_key, spellings

_SUGGESTIONS = 3


def near_misses(name: str, candidates: Iterable[str]) -> list[str]:
    """The candidates that a slip or two would turn into this name, closest first."""
    return _closest(name, [(candidate, candidate) for candidate in candidates])


@lru_cache(maxsize=4096)
def misspellings(marker: str, channels: tuple[str, ...]) -> list[str]:
    """Channels that may be this marker under another name. CD8 is no misspelling of CD4."""
    unknown = [name for name in channels if not identify(name).known]
    key = marker_key(marker)
    other_form = [
        name for name in channels if marker_key(name) == f"p{key}" or f"p{marker_key(name)}" == key
    ]
    longer = [name for name in unknown if name.lower().startswith(f"{marker.lower()} ")]
    return [*near_misses(marker, unknown), *longer, *other_form]


def suggest_markers(name: str, indexed: Iterable[str] = ()) -> list[str]:
    """Markers that this name may be a misspelling of. Indexed ones win ties."""
    known = [(spelling, marker.name) for spelling, marker in spellings()]
    return _closest(name, [(marker, marker) for marker in indexed] + known)


def suggest_phrases(phrase: str, candidates: Iterable[str]) -> list[str]:
    """For names of several words, which people reorder and shorten."""
    from rapidfuzz import fuzz, process

    found = process.extract(
        phrase, list(candidates), scorer=fuzz.token_sort_ratio, processor=str.lower, score_cutoff=55
    )
    return [candidate for candidate, *_ in found[:_SUGGESTIONS]]


def _closest(name: str, spelled: list[tuple[str, str]]) -> list[str]:
    from rapidfuzz.distance import OSA, Indel

    key = marker_key(name)
    allowed = 1 + len(key) // 5
    keys = [(marker_key(spelling), meaning) for spelling, meaning in spelled]
    close = [pair for pair in keys if OSA.distance(key, pair[0], score_cutoff=allowed) <= allowed]
    # Among equally few slips, a dropped letter is likelier than a wrong one.
    close.sort(key=lambda pair: (OSA.distance(key, pair[0]), Indel.distance(key, pair[0])))
    return list(dict.fromkeys(meaning for _, meaning in close))[:_SUGGESTIONS]
