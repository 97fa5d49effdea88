from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import shared_rows
from vrquery.markers.channels import read_channel
from vrquery.markers.suggest import suggest_markers
from vrquery.markers.vocabulary import identify, marker_key, species_of, spellings


def test_vocabulary_is_large_and_no_spelling_has_two_meanings():
    meanings = defaultdict(set)
    for spelling, marker in spellings():
        meanings[marker_key(spelling)].add(marker.name)
    assert [names for names in meanings.values() if len(names) > 1] == []
    assert len({marker.name for _, marker in spellings()}) >= 500


@pytest.mark.parametrize(
    "names",
    [
        ("p-NFkB", "pNF-κB", "phospho-NF-kappaB", "PNFKB"),
        ("CD279", "PD-1", "pd1", "PDCD1"),
        ("B3TUB", "TUJ1"),
        ("CD45RO", "CD45R0"),
        ("IFNg", "IFN-γ", "IFN gamma"),
    ],
)
def test_one_marker(names):
    assert len({identify(name) for name in names}) == 1


@pytest.mark.parametrize(
    "names",
    [
        ("CD45RA", "CD45RO", "CD45"),
        ("STAT5", "p-STAT5"),
        ("CD8", "CD8b"),
        ("p38", "pp38"),
        ("CD41", "CD4-1"),
    ],
)
def test_different_markers(names):
    assert len({marker_key(identify(name).name) for name in names}) == len(names)


def test_a_typo_is_only_a_suggestion():
    assert not identify("S10B").known
    assert suggest_markers("S10B")[0] == "S100B"


def test_species():
    assert species_of(["CD3", "HLA-DR"]) == "human"
    assert species_of(["CD3", "NK1.1"]) == "mouse"
    assert species_of(["CD3"]) == "unknown"


def test_names_from_public_files():
    rows = [row for row in shared_rows("channel-names.tsv") if row["expected"] != "?"]
    wrong = [
        row
        for row in rows
        if {marker.name for marker in read_channel(row["pnn"], row["pns"]).markers}
        != {identify(name).name for name in row["expected"].split("|") if name != "-"}
    ]
    assert len(wrong) <= 0.03 * len(rows), wrong


@pytest.mark.parametrize(
    ("header", "marker"),
    [
        ("Hu.CD4_RPA.T4", "CD4"),
        ("CD3-1", "CD3"),
        ("Stat5 (pY694)", "p-STAT5"),
        ("Caspase 3 (cleaved)", "Cleaved caspase-3"),
        ("CD3/19/56", "CD3|CD19|CD56"),
        ("CD14 + Zombie", "CD14|dump"),
        ("Ter119-154", "Ter-119"),
        ("Cd115", "CD115"),
        ("Ki-67 Alexa Fluor® 647", "Ki-67"),
        ("Collagen XVII", "Collagen XVII"),
        ("IL-10 ligand", "IL-10 ligand"),
        ("Foobar3-152", "Foobar3"),
        ("Cd112", ""),
        ("Mouse IgG1, k", ""),
        ("Cell: CD8 std dev", ""),
        ("distance to CD31", ""),
        ("X_centroid", ""),
        ("FL4 red", ""),
    ],
)
def test_names_are_taken_apart(header, marker):
    assert read_channel(header).name == marker


PATTERNS = [
    "{}", "152Sm_{}", "{}(Er168)Di", "{} BV650", "PE-Cy7 {}", "Comp-APC-A :: {}", "Cell: {} mean",
    "{}_TotalSeqC", "anti-human_{}", "{} - a remark:Cyc_4_ch_2", "{}_cellMask", "{}_asinh",
]  # fmt: skip


def test_any_known_marker_survives_any_decoration():
    names = sorted({marker.name for _, marker in spellings()})
    cases = [(pattern.format(name), name) for name in names for pattern in PATTERNS]
    wrong = [
        (header, read_channel(header))
        for header, name in cases
        if read_channel(header).name != name
    ]
    assert len(wrong) <= 0.01 * len(cases), wrong


@given(st.text(max_size=400), st.text("CD3-( )_/pY7.|:", max_size=400))
def test_any_name_is_a_marker_or_has_a_reason(name, label):
    reading = read_channel(name, label)
    assert bool(reading.markers) != bool(reading.reason)
