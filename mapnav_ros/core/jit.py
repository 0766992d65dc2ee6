"""The decorator of every compiled kernel."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but "no NaN" and "no infinity": fields and ranges use both.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile with Numba, free of the GIL and cached on disk."""
    # Inlining lets LLVM drop the reference counting of arrays, which costs more than a small kernel.
    compiled: Any = njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(function)
    if hasattr(compiled, "py_func"):  # not so under NUMBA_DISABLE_JIT
        # Numba would keep a cached caller after an update to a kernel that it calls in another
        # file, so the cache is stamped with those files too.
        sources = {inspect.getfile(function)}
        for value in function.__globals__.values():
            sources |= vars(value).get("kernel_sources", set()) if hasattr(value, "py_func") else set()
        compiled.kernel_sources = sources
        stamp = sorted((name, Path(name).stat().st_mtime) for name in sources)
        compiled._cache._cache_file._source_stamp = stamp
    return cast(Function, compiled)
