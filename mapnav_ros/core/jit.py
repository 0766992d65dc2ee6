"""The decorator of every compiled kernel."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but "no NaN" and "no infinity": fields and ranges use both.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile with Numba, free of the GIL and cached on disk."""
    # Inlining lets LLVM drop the reference counting of arrays, which costs more than a small kernel.
    compiled: Any = njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(
        function
    )
    if hasattr(compiled, "py_func"):  # not so under NUMBA_DISABLE_JIT
        # Numba would keep a cached caller after an update to a kernel that it calls in another
        # file, so the cache is stamped with those files too.
        compiled._cache._cache_file._source_stamp = sorted(_sources(function.__module__))
    return cast(Function, compiled)


@cache
def _sources(name: str) -> set[tuple[str, float]]:
    """This module and those of the package whose compiled code it can reach, with their files' times."""
    module = sys.modules[name]
    sources = {(name, Path(inspect.getfile(module)).stat().st_mtime)}
    for value in list(vars(module).values()):
        if inspect.ismodule(value):
            home = value.__name__
        elif type(value).__module__.startswith("numba.core"):
            home = getattr(value, "__module__", "")
        else:
            continue
        if home != name and home.startswith("mapnav_ros."):
            sources |= _sources(home)
    return sources
