"""Reads one channel's name: which markers it measures, or why it is not a marker."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from vrquery.markers.decorations import CADMIUM, DECORATIONS, DYE
from vrquery.markers.non_markers import DUMP, EVERYDAY, OTHERS, OVERRULING, VIABILITY
from vrquery.markers.vocabulary import Marker, identify, lookup, spellings

LONGEST_NAME = 300
UNNAMED = "no marker named"
REAGENT_TAGS = frozenset({"metal", "dye", "oligo", "cycle"})

_TOKEN = re.compile(r"[^\W_]+")
_LONGEST_RUN = 7
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|ID)|(?<=^[XY])(?=[A-Z][a-z])")
_GLUED = re.compile(
    rf"(?<=[^\W_])(?=CD\d)|(?<=\d)(?=dead|dump|[pP]?[YST]\d{{3}})|(?<=\w\w)(?=(?:{DYE})$)",
    re.IGNORECASE,
)
_SPECIES_PREFIX = re.compile(r"^(?:hu|ms|[hma])(?=[A-Z]{2})")
_SITE = re.compile(r"p?(?:[YST]|Tyr|Ser|Thr)\d{2,4}", re.IGNORECASE)
_PHOSPHO_WORD = re.compile(r"phos(?:pho)?(?:rylated)?", re.IGNORECASE)
# Beside a known name these make it another antigen: IL-7 receptor is not IL-7.
_MODIFIER = re.compile(
    r"[^\W\d]\d?|\d+|[IVX]+|R[a-z]\d?|receptor|ligand|tet(?:ramer)?|dextramer|cleaved|cl|active"
    r"|alpha|beta|gamma|delta|acetyl\w*|methyl\w*|\w*K\d+(?:ac|me\d?)|binding|BP|mRNA|RNA|CAR",
    re.IGNORECASE,
)
_COPY_NUMBER = re.compile(r"[-_. ]+\(?[12]\)?$")


@dataclass(frozen=True)
class ChannelReading:
    """`markers` is empty when `reason` says why. `pooled` channels hold more than their markers."""

    markers: tuple[Marker, ...] = ()
    reason: str = ""
    pooled: bool = False
    site: str = ""
    tags: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        names = [marker.name for marker in self.markers]
        return "|".join([*names, "dump"] if self.pooled and len(names) == 1 else names)


@lru_cache(maxsize=4096)
def read_channel(name: str, label: str = "") -> ChannelReading:
    """Read a column's header, or an FCS channel's $PnN (`name`) and $PnS (`label`)."""
    name, label = name.strip()[:LONGEST_NAME], label.strip()[:LONGEST_NAME]
    if "::" in name and not label:  # FlowJo's `detector :: stain`
        name, _, label = (part.strip() for part in name.partition("::"))
    detector = _read_text(name)
    if not label or label == name or detector.reason in ("time", "scatter"):
        reading = detector
    else:
        stain = _read_text(label)
        reading = detector if stain.reason == UNNAMED else stain
        reading = replace(reading, tags=detector.tags | stain.tags | {"labelled"})
    if "dye" in reading.tags and re.search(r"[-_ ](?:W|Width|TOF)$", name, re.IGNORECASE):
        return ChannelReading(reason="pulse width", tags=reading.tags)
    if "dye" in reading.tags and re.search(r"[-_ ](?:H|Height|PEAK)$", name, re.IGNORECASE):
        return replace(reading, tags=reading.tags | {"height"})
    return reading


def _read_text(text: str) -> ChannelReading:
    whole = text = unicodedata.normalize("NFKC", re.sub("[®™]", "", text))
    tags = set()
    for decoration in DECORATIONS:
        if lookup(text.strip()) and not CADMIUM.fullmatch(text):
            break
        text, removed = decoration.pattern.subn(" ", text)
        if removed and decoration.tag:
            tags.add(decoration.tag)
    reading = _read_bare(_tidy(text), whole, tags)
    if reading.markers and "statistic" in tags:
        reading = ChannelReading(reason="not a mean or median intensity")
    return replace(reading, tags=frozenset(tags))


def _tidy(text: str) -> str:
    text = re.sub(r"[(\[][\W_]*[)\]]", " ", text)
    text = re.sub(r"^[\W_]+|(?:[^\w)]|_)+$", "", " ".join(text.split()))
    return text if "(" in text else text.rstrip(") ")


def _read_bare(text: str, whole: str, tags: set[str]) -> ChannelReading:
    # What follows a spaced dash is a remark: `CD8 - cytotoxic T cells`.
    head, _, remark = text.partition(" - ")
    if remark and not lookup(text):
        text, whole = _tidy(head), whole.partition(" - ")[0]
    if reason := _first_reason(OVERRULING, whole):
        return ChannelReading(reason=reason)
    if marker := _lookup_loosely(text) or ("cut" in tags and _completed(text)):
        return ChannelReading((marker,))
    markers, rest = _find_markers(_GLUED.sub(" ", _COPY_NUMBER.sub("", text)))
    # On a labelled antibody, everyday words are part of its name: `Collagen type VI`.
    others = OTHERS if tags & REAGENT_TAGS else OTHERS | EVERYDAY
    reason = _first_reason(others, " ".join(rest) if markers else text)
    if markers and (len(markers) > 1 or reason in (VIABILITY, DUMP)):
        return ChannelReading(tuple(markers), pooled=True)
    if markers and (reading := _with_leftovers(markers[0], rest, text)):
        return reading
    if reason or not re.search(r"[^\W\d_]\w|\d[^\W\d_]", text):
        return ChannelReading(reason=reason or UNNAMED)
    return ChannelReading((identify(text),))


def _first_reason(reasons: dict[str, re.Pattern[str]], text: str) -> str:
    spellings_of_text = (text, _CAMEL_CASE.sub(" ", text))
    for reason, pattern in reasons.items():
        if any(map(pattern.search, spellings_of_text)):
            return reason
    return ""


def _lookup_loosely(text: str) -> Marker | None:
    return lookup(text) or lookup(_SPECIES_PREFIX.sub("", text))


def _completed(stub: str) -> Marker | None:
    """The one marker that starts like a name which the instrument cut short."""
    start = "".join(_TOKEN.findall(stub)).lower()
    found = {
        marker
        for spelling, marker in spellings()
        if "".join(_TOKEN.findall(spelling)).lower().startswith(start)
    }
    return found.pop() if len(found) == 1 and len(start) >= 6 else None


def _find_markers(text: str) -> tuple[list[Marker], list[str]]:
    """The known names in a text, longest first from the left, and the words left over."""
    tokens = list(_TOKEN.finditer(text))
    markers: list[Marker] = []
    rest: list[str] = []
    at, in_cd_list = 0, False
    while at < len(tokens):
        for last in range(min(at + _LONGEST_RUN, len(tokens)) - 1, at - 1, -1):
            if marker := _lookup_loosely(text[tokens[at].start() : tokens[last].end()]):
                found = [marker]
                in_cd_list = tokens[at][0].upper().startswith("CD")
                break
        else:
            last = at
            found = _cd_numbers(tokens[at][0], in_cd_list and text[tokens[at].start() - 1] != " ")
            if not found:
                rest.append(tokens[at][0])
                in_cd_list = False
        markers += [marker for marker in found if marker not in markers]
        at = last + 1
    return markers, rest


def _cd_numbers(token: str, in_cd_list: bool) -> list[Marker]:
    """CD markers written as bare numbers: the 61 of `CD235-61`, or all of `CD141619`."""
    if in_cd_list and token[0].isdigit():
        return [marker] if (marker := lookup(f"CD{token}")) else []
    if not re.fullmatch(r"CD(?:\d\d){2,}", token, re.IGNORECASE):
        return []
    found = [lookup(f"CD{pair}") for pair in re.findall(r"\d\d", token)]
    return [marker for marker in found if marker] if all(found) else []


def _with_leftovers(marker: Marker, rest: list[str], text: str) -> ChannelReading | None:
    """The marker, if the other words in its name leave it the same antigen."""
    is_phospho = marker.name.startswith("p-")
    sites = [word for word in rest if _SITE.fullmatch(word)]
    says_phospho = any(map(_PHOSPHO_WORD.fullmatch, rest))
    if says_phospho or (sites and (is_phospho or not marker.surface)):
        phospho = marker if is_phospho else identify(f"p-{marker.name}")
        return ChannelReading((phospho,), site=sites[0].upper().lstrip("P") if sites else "")
    remarks = _TOKEN.findall(" ".join(re.findall(r"\(.*?\)|(?<=:).*", text)))
    rest = [word for word in rest if word not in remarks and not re.fullmatch(DYE, word, re.I)]
    # A clone (UCHT1, RPA-T4, EH12.2H7) mixes capitals and digits.
    leftover = "".join(rest)
    is_clone = len(leftover) > 2 and bool(re.search(r"[A-Z]\d|\d[A-Z]", leftover))
    if rest and _MODIFIER.fullmatch(rest[0]) and not (is_clone and rest[0].isdigit()):
        return None
    if not rest or is_clone or (marker.surface and not any(map(_MODIFIER.fullmatch, rest))):
        return ChannelReading((marker,))
    return None
