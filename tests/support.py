"""Data and plain, slow versions of the formulas, for tests to compare with."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vrquery.demo import simulate

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
GBM = DATA / "gbm"
GNP, GPP = "SOX2+7 S100B+4 GFAP+1", "EGFR+7 CD49F+2 p-p38+2 CD44+1 TUJ1+0"


def _require(is_present, what):
    if not is_present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is absent")


def shared(path):
    """Real data is never committed: without it a test skips, but in CI it fails."""
    _require(path.exists(), path)
    return path


def program(name):
    _require(shutil.which(name), name)
    return shutil.which(name)


def shared_rows(name):
    with shared(DATA / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def blood_samples(platform):
    return {f"d{n}": simulate(platform, 1500, seed=n) for n in range(4)}


def add_blood(catalog, platform, name=None, **options):
    groups = pd.DataFrame(
        {"sample": ["d0", "d1", "d2", "d3"], "group": [*"aabb"], "age": [30, 45, 60, 75]}
    )
    return catalog.add(blood_samples(platform), name=name or platform, samples=groups, **options)


def blood_truth(platform):
    """Each cell's type, in the order of `Catalog.cells`."""
    return pd.concat(blood_samples(platform).values())["cell_type"].to_numpy()


def f1(found, wanted):
    found, wanted = np.asarray(found), np.asarray(wanted)
    return 2 * (found & wanted).sum() / (found.sum() + wanted.sum())


def plain_statistics(values, points=None):
    points = values if points is None else points
    nearest = np.array([np.argsort(((points - one) ** 2).sum(axis=1))[:60] for one in points])
    low, median, high = np.quantile(values[nearest], [0.25, 0.5, 0.75], axis=1)
    return median, high - low


def plain_absolute_scores(samples):
    """Absolute MEM of each neighborhood, for mass cytometry samples already transformed."""
    medians, iqrs = map(np.concatenate, zip(*map(plain_statistics, samples), strict=True))
    low, high = np.quantile(np.concatenate(samples), [0.25, 0.75], axis=0)
    spread = np.maximum(max(np.median(high - low), 0.5) / np.maximum(iqrs, 0.5) - 1, 0)
    raw = abs(medians) + np.where(abs(medians) < 1.44, 0, spread)
    return 10 * raw / raw.max()


def fcs_bytes(names, events, keywords=(), labels=(), version="3.1"):
    """An FCS file of little-endian floats, unless `events` is bytes and `keywords` say more."""
    data = events if isinstance(events, bytes) else np.asarray(events, "<f4").tobytes()
    text = {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$NEXTDATA": 0}
    text |= {
        "$PAR": len(names),
        "$TOT": len(events),
        "$BEGINDATA": 8192,
        "$ENDDATA": 8191 + len(data),
    }
    for n, name in enumerate(names, start=1):
        text |= {f"$P{n}N": name, f"$P{n}B": 32, f"$P{n}E": "0,0", f"$P{n}R": 262144}
    text |= {f"$P{n}S": label for n, label in enumerate(labels, start=1)} | dict(keywords)
    pairs = [f"{k}/{str(v).replace('/', '//')}/" for k, v in text.items() if v is not None]
    segment = ("/" + "".join(pairs)).encode()
    offsets = (58, 57 + len(segment), 8192, 8191 + len(data), 0, 0)
    header = f"FCS{version}    {''.join(f'{offset:8d}' for offset in offsets)}".encode()
    return (header + segment).ljust(8192) + data


def files_in(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
