import contextlib
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import DATA, fcs_bytes, shared_rows
from vrquery import inspect
from vrquery.errors import InputError
from vrquery.io.fcs import read_fcs

EVENTS = np.arange(12, dtype=float).reshape(4, 3)
NAMES = ["CD3", "CD4", "CD8"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("fcs") / "tube.fcs"

    def read_bytes(content):
        path.write_bytes(content)
        return read_fcs(path, "tube")

    return read_bytes


def test_every_instrument_reads_with_the_manifests_values():
    for row in shared_rows("instruments/manifest.tsv"):
        path = DATA / "instruments" / row["file"]
        first, sums = (
            np.array(row[key].split(","), float) for key in ("first_event_raw", "column_sums_raw")
        )
        found = inspect(path)
        assert found.cells == int(row["events"]), path
        assert [one.stored_sum for one in found.channels] == pytest.approx(sums, rel=1e-9)
        assert [column[0] for column in read_fcs(path, "")[0].columns] == pytest.approx(first)


def test_integers_are_masked_and_amplified(read):
    keywords = {"$DATATYPE": "I", "$BYTEORD": "4,3,2,1", "$TOT": 1}
    keywords |= {"$P1B": 16, "$P1R": 1024, "$P1E": "4,0", "$P2B": 24, "$P2G": 2, "$P3B": 8}
    (table,) = read(fcs_bytes(NAMES, b"\x82\x00" + b"\x01\x00\x02" + b"\x07", keywords))
    assert [column[0] for column in table.columns] == [512, 65538, 7]
    assert [table.linear(n)[0] for n in range(3)] == pytest.approx([100, 32769, 7])


def test_floats_ignore_a_stale_log_scale(read):
    assert list(read(fcs_bytes(NAMES, EVENTS, {"$P1E": "4,1"}))[0].linear(0)) == [0, 3, 6, 9]


def test_a_data_type_per_channel(read):
    data = np.array([(1.5, 7, 2.25)], "<f4,<u4,<f8").tobytes()
    keywords = {"$TOT": 1, "$P2DATATYPE": "I", "$P3DATATYPE": "D", "$P3B": 64}
    assert [one[0] for one in read(fcs_bytes(NAMES, data, keywords, version="3.2"))[0].columns] == [
        1.5,
        7,
        2.25,
    ]


def test_empty_and_escaped_values(read):
    (table,) = read(fcs_bytes(NAMES, EVENTS, labels=["", "F4/80", "x/"]))
    assert [channel.label for channel in table.channels] == ["", "F4/80", "x/"]


@pytest.mark.parametrize("keywords", [{"$ENDDATA": 8240}, {"$BEGINDATA": 8100}, {"$TOT": None}])
def test_offsets_that_are_a_little_wrong(read, keywords):
    assert np.array_equal(np.transpose(read(fcs_bytes(NAMES, EVENTS, keywords))[0].columns), EVENTS)


def test_each_data_set_is_a_sample(read):
    tables = read(fcs_bytes(NAMES, EVENTS, {"$NEXTDATA": 8240}) + fcs_bytes(NAMES, EVENTS[:2]))
    assert [(table.name, table.cells) for table in tables] == [("tube", 4), ("tube#2", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (fcs_bytes(NAMES, EVENTS)[:-5], "truncated"),
        (fcs_bytes(NAMES, EVENTS)[:100], "truncated"),
        (fcs_bytes(NAMES, EVENTS, {"$TOT": 2}), "does not hold the 2 events"),
        (fcs_bytes(NAMES, EVENTS, {"$BEGINDATA": 8100, "$ENDDATA": 8147}), "disagree"),
        (fcs_bytes(NAMES, EVENTS, {"$TOT": 10**12, "$ENDDATA": 8191 + 12 * 10**12}), "truncated"),
        (fcs_bytes(NAMES, EVENTS, {"$PAR": 10**9}), "channels"),
        (fcs_bytes(NAMES, EVENTS, {"$MODE": "U"}), "histograms"),
        (b"", "header"),
    ],
    ids=range(8),
)
def test_damage_is_named_and_allocates_nothing(read, content, cause):
    tracemalloc.start()
    with pytest.raises(InputError, match=f"tube.fcs.*{cause}"):
        read(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@given(
    st.dictionaries(st.integers(0, 320), st.sampled_from(b"/09 -,$IA\xff\0"), max_size=6),
    st.integers(0, 60),
)
def test_any_damage_gives_events_or_our_error(read, changes, cut):
    content = bytearray(fcs_bytes(NAMES, EVENTS))
    for at, byte in changes.items():
        content[at] = byte
    with contextlib.suppress(InputError):
        assert read(content[: len(content) - cut // 40 * cut])[0].cells <= 4
