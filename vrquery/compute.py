"""Threads, progress and cancellation for long jobs."""

import os
from collections import deque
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
    return ThreadPoolExecutor(max(THREADS - 1, 1), thread_name_prefix="vrquery")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` on each item, with the results in order.

    The caller works too, and never waits for a helper that has not started, so calls can nest
    and a busy pool only means that each caller works alone.
    """
    pending = deque(enumerate(items))
    results: dict[int, R] = {}

    def drain() -> None:
        while True:
            try:
                position, item = pending.popleft()
            except IndexError:
                return
            try:
                results[position] = work(item)
            except BaseException:
                pending.clear()
                raise

    helpers = [_pool().submit(drain) for _ in range(min(THREADS, len(pending)) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[position] for position in range(len(results))]


def no_progress(stage: str, done: int, total: int) -> None:
    """The default `Progress`."""


def checkpoint() -> None:
    """Long jobs call this between steps, so that a server can stop work nobody waits for."""
    if (check := abandon_check.get()) is not None:
        check()


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
