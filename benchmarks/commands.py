"""Every command through every interface it has, on 28 simulated samples at two sizes."""

import os
import shlex
import sys
from collections import defaultdict
from contextlib import chdir
from unittest import mock
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pandas as pd

import vrquery
from benchmarks.catalogs import SCRATCH, simulated_cells
from benchmarks.measure import COMMAND, GNP, run, serving, shown, timed

SAMPLES, USUAL_CELLS = 28, 4710
TOKEN = "benchmark-" * 4
SURVIVAL = {"dataset": "a", "time": "days", "event": "died"}
DAYS = "--dataset a --time days --event died"
MEANS = "SELECT sample, avg(SOX2) FROM labels.a GROUP BY ALL"

# In an order that works: the shell's words, and the same as a call on a `Catalog`.
JOBS = [
    ("inspect cells --platform mass", lambda _: vrquery.inspect("cells", platform="mass")),
    ("add cells --name a --platform mass", lambda c: c.add("cells", name="a", platform="mass")),
    ("update-samples a samples.csv", lambda c: c.update_samples("a", "samples.csv")),
    (f"parse '{GNP}'", lambda _: vrquery.parse(GNP)),
    (f"compare '{GNP}' SOX2+1", lambda _: vrquery.compare_labels(GNP, "SOX2+1")),
    ("list", lambda c: c.datasets()),
    ("show a", lambda c: c.dataset("a")),
    ("labels", lambda c: c.labels()),
    (f"search '{GNP}'", lambda c: c.search(GNP)),
    (f"search '{GNP}' --cells found.csv", lambda c: c.cells(GNP)),
    ("attach a found.csv", lambda c: c.attach("a", "found.csv")),
    (f"sql '{MEANS}'", lambda c: c.sql(MEANS)),
    ("annotate --dataset a", lambda c: c.annotate("a")),
    ("describe --dataset a --search SOX2+", lambda c: c.describe("a", query="SOX2+")),
    (f"optimize --dataset a --search '{GNP}'", lambda c: c.optimize("a", query=GNP)),
    (f"gate --dataset a --search '{GNP}' --output g.json", lambda c: c.gate("a", search=GNP)),
    ("apply-gates g.json --dataset a", lambda c: c.apply_gates("g.json", "a")),
    (f"survival '{GNP}' {DAYS}", lambda c: c.survival(GNP, **SURVIVAL)),
    (f"claw {DAYS} --shuffles 99", lambda c: c.claw(**SURVIVAL, shuffles=99)),
    (f"rapid {DAYS} --map X,Y", lambda c: c.rapid(**SURVIVAL, map="X,Y")),
    ("save-label Mine SOX2+", lambda c: c.save_labels({"Mine": "SOX2+"})),
    ("remove-label Mine", lambda c: c.remove_label("Mine")),
    ("set-boundary a SOX2 1.5", lambda c: c.set_boundary("a", "SOX2", 1.5)),
    ("rename-marker a CD44 CD45RA", lambda c: c.rename_marker("a", "CD44", "CD45RA")),
    ("reindex a", lambda c: c.reindex("a")),
    ("verify", lambda c: c.verify()),
    ("remove a", lambda c: c.remove("a")),
]
REMOTE = {"add", "list", "show", "labels", "search", "annotate", "describe", "gate"}
PAGES = {"parse": "parse", "list": "catalog", "search": "search", "search --cells": "cells.csv"}


def commands():
    """One run each, so a Python or gRPC time includes whatever that call is first to load."""
    times = defaultdict(lambda: defaultdict(list))
    for factor in (1, 10):
        folder = SCRATCH / f"commands-{factor}"
        _write_cohort(folder, factor * USUAL_CELLS)
        with chdir(folder), mock.patch.dict(os.environ, VRQUERY_WRITE_TOKEN=TOKEN):
            for name, interface, work in _runs(folder):
                times[name][interface].append(shown(timed(work)[0]))
                print(name, interface, times[name][interface][-1], file=sys.stderr)
    interfaces = ["Shell", "Python", "gRPC", "Web"]
    print(f"\n| Command | {' | '.join(interfaces)} |\n|---|---|---|---|---|")
    for name, row in times.items():
        print(f"| `{name}` | {' | '.join(' / '.join(row[one]) for one in interfaces)} |")


def _runs(folder):
    local, served = (vrquery.Catalog(folder / name) for name in ("local", "served"))
    served.open(create=True)
    with serving(served, "--web") as server, vrquery.Client(server.address, token=TOKEN) as client:
        for line, call in JOBS:
            words = shlex.split(line)
            name = words[0] + " --cells" * ("--cells" in words)
            yield name, "Shell", lambda words=words: run(COMMAND, *words)
            yield name, "Python", lambda call=call: call(local)
            if words[0] in REMOTE:
                yield name, "gRPC", lambda call=call: call(client)
            if name in PAGES:
                url = f"{server.url}/api/{PAGES[name]}?{urlencode({'q': GNP})}"
                yield name, "Web", lambda url=url: urlopen(url).read()


def _write_cohort(folder, cells):
    (folder / "cells").mkdir(parents=True)
    for n in range(SAMPLES):
        table = simulated_cells(cells, seed=n)
        places = {"X": np.arcsinh(table["SOX2"]), "Y": np.arcsinh(table["GFAP"])}
        table.assign(**places).to_parquet(folder / "cells" / f"s{n}.parquet")
    days = np.random.default_rng(0).integers(30, 900, SAMPLES)
    outcomes = {"sample": [f"s{n}" for n in range(SAMPLES)], "days": days, "died": 1}
    pd.DataFrame(outcomes).to_csv(folder / "samples.csv", index=False)
