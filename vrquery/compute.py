"""Threads, progress and cancellation for long jobs."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import TypeAlias, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Told each stage's name, and its steps done and in all.
Progress: TypeAlias = Callable[[str, int, int], None]

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


abandon_check: ContextVar[Callable[[], None] | None] = ContextVar("abandon_check", default=None)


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
