"""Compiles kernels with Numba, and caches them on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

P = ParamSpec("P")
R = TypeVar("R")


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all that Numba needs to compile any.

    Those imports take as long as the rest of a search command. Our kernels call no BLAS or
    other lazily linked library, so the runtime is all they need.
    """

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(signature, target_context)


def kernel(**options: Any) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Kernels release the GIL and run on our own threads.

    Two callers inside one `parallel=True` kernel would abort the process on Numba's fallback
    threading layer.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # no folder is writable, so each process compiles anew
            compiled._cache = _QuickCache(function)
        return cast(Callable[P, R], compiled)

    return decorate
