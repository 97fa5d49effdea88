"""What all benchmarks share."""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"
COMMAND = str(Path(sys.executable).with_name("vrquery"))
GNP = "SOX2+7 S100B+4 GFAP+1"


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def median_seconds(work, runs=5):
    """After one run that warms caches and compiles."""
    work()
    return statistics.median(timed(work)[0] for _ in range(runs))


def peak_mb(code, *arguments):
    """The peak memory of a fresh Python process that runs this code."""
    ending = "\nimport os, benchmarks.measure as m; print(m.memory_mb(os.getpid(), 'VmHWM'))"
    return float(run(sys.executable, "-c", code + ending, *arguments).split()[-1])


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def report(job, ours, peer, theirs, remark=""):
    print(f"| {job} | {shown(ours)} | {peer} | {shown(theirs)} | {theirs / ours:.3g} | {remark} |")


def report_alone(job, ours, remark):
    print(f"| {job} | {shown(ours)} | | | | {remark} |")


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def memory_mb(pid, field="VmRSS"):
    """Linux only. VmHWM is the peak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


@contextmanager
def serving(catalog, *options):
    """A real `vrquery serve` process, with `address` and `url`."""
    log = catalog.path / "serve.log"
    words = [
        COMMAND,
        "serve",
        "--port",
        "0",
        "--web-port",
        "0",
        "--catalog",
        catalog.path,
        *options,
    ]
    with log.open("w") as file, subprocess.Popen(words, stderr=file) as server:
        try:
            while not (announced := log.read_text().replace(",", "").split()):
                time.sleep(0.05)
            server.address, server.url = announced[3], announced[-1]
            yield server
        finally:
            server.terminate()
