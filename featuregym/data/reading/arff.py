"""Weka's ARFF. The Python libraries refuse tabs, blanks between values and trailing comments, which Weka allows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym.data.categories import is_plain_number
from featuregym.data.reading.decoding import read_text
from featuregym.data.reading.grid import Grid, Request
from featuregym.data.schema import check_size

# Commas and blanks only separate. A lone quote is one that was never closed.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[^\x00- ,{}%'"]+|[{}'"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATE_FIELDS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "'": ""}

Lines = Iterator[tuple[int, list[str]]]


class _Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    details: list[str]  # A nominal attribute's values, or a date's format.


def read_arff(path: Path, request: Request) -> Grid:
    """Read dense or sparse rows. Only a bare ? is missing, and the weights of rows are ignored."""
    text, encoding = read_text(path, request)
    lines = _lines(text)
    try:
        attributes = _read_header(lines)
        check_size(0, len(attributes))
        numbered = [(number, *_read_row(number, tokens, attributes)) for number, tokens in lines]
        cells = np.array([row for _, row, _ in numbered], object).reshape(-1, len(attributes))
        numbers, verbatim = [number for number, *_ in numbered], request.as_written is None
        columns = {j: _typed(cells[:, j], each, numbers, verbatim) for j, each in enumerate(attributes)}
    except InputError as error:
        raise InputError(f"{path} cannot be read as ARFF: {error}") from None
    grid = Grid.typed(
        pd.DataFrame(columns).set_axis([each.name for each in attributes], axis=1), request.options, encoding
    )
    if any(is_weighted for *_, is_weighted in numbered):
        grid.notes.append("The rows' weights were ignored.")
    return grid


def _lines(text: str) -> Lines:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if tokens:
            yield number, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _read_header(lines: Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise InputError(f"line {number} should declare an @attribute, with its name and type.")
        name, kind, details = _unquoted(rest[0]), rest[1].lower(), rest[2:]
        if kind == "{" and "}" in details:
            kind, details = "nominal", details[: details.index("}")]
        elif kind.startswith(("numeric", "real", "integer")):
            kind = "numeric"
        elif kind not in ("string", "date"):
            raise InputError(f"line {number} gives {name!r} the type {rest[1]!r}, which cannot be a column of a table.")
        attributes.append(_Attribute(name, kind, list(map(_unquoted, details))))
    raise InputError("it has no @data.")


def _read_row(number: int, tokens: list[str], attributes: list[_Attribute]) -> tuple[list[str], bool]:
    """Return a token for each attribute, and whether the row had a weight."""
    if is_weighted := len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
        tokens = tokens[:-3]
    if "'" in tokens or '"' in tokens:
        raise InputError(f"line {number} leaves a quote open.")
    if tokens[0] == "{":
        # What a sparse row leaves out is zero, which for a nominal attribute is its first value.
        row = [repr(each.details[0]) if each.kind == "nominal" and each.details else "0" for each in attributes]
        places, values = tokens[1:-1:2], tokens[2:-1:2]
        if len(tokens) % 2 or tokens[-1] != "}" or not all(j.isdecimal() and int(j) < len(row) for j in places):
            raise InputError(f"line {number} should be pairs of an attribute's number and a value, between braces.")
        for j, value in zip(places, values, strict=True):
            row[int(j)] = value
        return row, is_weighted
    if len(tokens) != len(attributes):
        raise InputError(f"line {number} has {len(tokens)} values for {len(attributes)} attributes.")
    return tokens, is_weighted


def _typed(tokens: np.ndarray, attribute: _Attribute, lines: list[int], verbatim: bool) -> Any:
    codes, distinct = pd.factorize(tokens)
    texts, declared = [None if token == "?" else _unquoted(token) for token in distinct], set(attribute.details)
    fits = {"numeric": is_plain_number, "nominal": declared.__contains__}.get(attribute.kind)
    for place, text in enumerate(texts if fits else ()):
        if fits and text is not None and not fits(text):
            line = lines[np.argmax(codes == place)]
            raise InputError(f"line {line} has {text!r}, which the declaration of {attribute.name!r} does not allow.")
    values = np.array(texts, object)
    if attribute.kind == "numeric" and not verbatim:
        return values.astype(float)[codes]
    if attribute.kind == "date" and not verbatim:
        pattern = "".join(attribute.details[:1]) or "ISO8601"
        with suppress(ValueError):  # A format with rarer fields stays text.
            return pd.to_datetime(values, format=re.sub("|".join(_DATE_FIELDS), lambda m: _DATE_FIELDS[m[0]], pattern))[
                codes
            ]
    return pd.Categorical(values[codes]) if attribute.kind == "nominal" else pd.Series(values[codes], dtype=object)
