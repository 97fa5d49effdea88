"""Compiled kernels and the threads that run them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

# Told each stage's name, and its steps done and in all.
Progress: TypeAlias = Callable[[str, int, int], None]

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


abandon_check: ContextVar[Callable[[], None] | None] = ContextVar("abandon_check", default=None)


def kernel(**options: Any) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Compiles with Numba and caches on disk.

    Kernels release the GIL and run on our own pool: two callers inside one `parallel=True`
    kernel would abort the process on Numba's fallback threading layer.
    """
    import numba

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        try:
            compiled.enable_caching()
        except RuntimeError:  # no folder is writable, so each process compiles for itself
            pass
        return cast(Callable[P, R], compiled)

    return decorate


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="vrquery")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` on each item, in order. It must not itself call `in_parallel`."""
    items = list(items)
    return list(map(work, items) if len(items) < 2 else _pool().map(work, items))


def no_progress(stage: str, done: int, total: int) -> None:
    """The default `Progress`."""


def checkpoint() -> None:
    """Long jobs call this between steps, so that a server can stop work nobody waits for."""
    if (check := abandon_check.get()) is not None:
        check()


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
