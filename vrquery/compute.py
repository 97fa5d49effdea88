"""Threads, progress and cancellation for long jobs."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeAlias, TypeVar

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


class _OneBlasThread:
    """Our threads each make matrix products, so BLAS must not start threads of its own.

    The limit is the whole process's, so it is lifted only when its last user leaves.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_blas().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


one_blas_thread = _OneBlasThread()


def no_progress(stage: str, done: int, total: int) -> None:
    """The default `Progress`."""


def checkpoint() -> None:
    """Long jobs call this between steps, so that a server can stop work nobody waits for."""
    if (check := abandon_check.get()) is not None:
        check()


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
