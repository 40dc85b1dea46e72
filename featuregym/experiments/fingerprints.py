"""What a table or a method is, as text that changes whenever its scores might, and not from process to process."""

import re
import sys
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from inspect import getclosurevars
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from joblib import hash as hash_arrays

_CLASS_PARTS = (FunctionType, property, staticmethod, classmethod, int, float)


def table_digest(values: Any) -> str:
    """Return a hash of a table's names and cells."""
    frame = pd.DataFrame(values)
    return hash_arrays((list(map(str, frame.columns)), pd.util.hash_pandas_object(frame, index=False).to_numpy()))


def as_text(value: Any) -> str:
    """Return a value's text for people to read, without memory addresses."""
    with np.printoptions(threshold=10**6):
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def code_digest(value: Any) -> str:
    """Return a hash of a value, and of all of the user's own code that it holds, however deep."""
    return sha256(repr(_spelt_out(value, ())).encode()).hexdigest()


def _spelt_out(value: Any, inside: tuple[int, ...]) -> Any:
    if id(value) in inside:
        return "itself"
    spell = partial(_spelt_out, inside=(*inside, id(value)))
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | np.random.RandomState | np.random.Generator):
        return hash_arrays(value)
    if isinstance(value, Mapping):
        return sorted((as_text(key), repr(spell(each))) for key, each in value.items())
    if isinstance(value, set | frozenset):
        return sorted(repr(spell(each)) for each in value)
    if isinstance(value, list | tuple):
        return list(map(spell, value))
    if isinstance(value, partial):
        return spell((value.func, value.args, value.keywords))
    if isinstance(value, MethodType):
        return spell((value.__func__, value.__self__))
    if isinstance(value, property | staticmethod | classmethod):
        return spell(value.fget if isinstance(value, property) else value.__func__)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, spell(value.co_consts)
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        enclosed = dict(getclosurevars(value).nonlocals)
        if _is_installed(value.__globals__.get("__name__")):
            return value.__qualname__, spell(enclosed)
        used = {name: value.__globals__[name] for name in _names_in(value.__code__) if name in value.__globals__}
        return spell((value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used))
    if isinstance(value, type):
        own = (vars(each) for each in value.__mro__ if not _is_installed(each.__module__))
        parts = [pair for each in own for pair in each.items() if isinstance(pair[1], _CLASS_PARTS)]
        return value.__qualname__, spell([pair for pair in parts if pair[0] != "__firstlineno__"])
    if hasattr(value, "get_params"):  # What it has learned plays no part, since each run fits a clone.
        return spell((type(value), value.get_params(deep=False), getattr(value, "_sklearn_output_config", None)))
    is_plumbing = type(value).__module__.partition(".")[0] in sys.stdlib_module_names - {"types", "argparse"}
    return spell((type(value), vars(value))) if hasattr(value, "__dict__") and not is_plumbing else as_text(value)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def _is_installed(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in (*sys.stdlib_module_names, "featuregym") or (package != "__main__" and "-packages" in path)
