"""How kernels are compiled, and kept on disk between runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core.caching import FunctionCache, IndexDataCacheFile

from featuregym import __version__

_PACKAGE = Path(__file__).parents[1]

# For the small functions that kernels call in their loops. They are compiled into their callers.
inlined = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any] | None = None, *, allocates: bool = True) -> Any:
    """Compile a function on its first call, without the GIL, and keep the result for later runs.

    A kernel that makes no arrays should pass ``allocates=False``. Otherwise every call of an inlined function
    counts a reference, atomically, to each array in its named tuples.
    """
    if function is None:
        return partial(kernel, allocates=allocates)
    compiled = njit(nogil=True, error_model="numpy", _nrt=allocates)(function)
    with suppress(RuntimeError):  # Numba found no folder to write to, so every process compiles for itself.
        compiled._cache = _KernelCache(function)
    return compiled


def is_kept_on_disk(compiled: Any) -> bool:
    """Return whether later runs can skip compiling a kernel."""
    return isinstance(compiled._cache, _KernelCache)


class _KernelCache(FunctionCache):
    """Numba's own cache watches only the function's file, and so keeps old copies of what it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, _source_stamp())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything. Start the index again, and compile.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # A full disk or an index that cannot be mended costs only the next run's time.
            super().save_overload(sig, data)


@cache
def _source_stamp() -> str:
    """Hash this folder and every module that imports this one. A kernel's constants must live in such a file."""
    digest = sha256(f"{__version__} {config.BOUNDSCHECK}".encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "kernels" or __name__.encode() in source:
            digest.update(source)
    return digest.hexdigest()
