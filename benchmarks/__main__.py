"""Prints the tables in docs/benchmarks.md. Name benchmarks to run only those."""

import sys

from benchmarks import commands, discovery, gating, indexing, scale, searching, serving

USUAL = [
    indexing.fcs,
    indexing.quartiles,
    indexing.neighbors,
    searching.startup,
    searching.search,
    searching.bandwidth,
    searching.annotation,
    serving.streaming,
    serving.page,
    serving.load,
    discovery.claw,
    discovery.rapid,
    gating.gates,
    scale.large_sample,
    commands.commands,
]

if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in [*USUAL, scale.archive]}
    print(
        "| Job | vrquery | Peer | Peer's time | Times as fast | Notes |\n|---|---|---|---|---|---|"
    )
    for benchmark in [by_name[name] for name in sys.argv[1:]] or USUAL:
        benchmark()
