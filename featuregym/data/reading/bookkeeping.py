"""Columns that say which row this is, not what it is like. In a file sorted by class they would win any search."""

import re

import numpy as np

from featuregym.data.reading.columns import DistinctCells
from featuregym.data.reading.spelling import DATE

COUNTER, IDENTIFIER, A_DATE = "a row counter", "an identifier", "a date or time"
_LEAST_ROWS = 10
_MANY = 20
_ROWS_SCREENED = 2000
_EPOCH_SECONDS = (9.4e8, 2.2e9)  # Since 1970: the years 2000 to 2039.
_ID_TOKENS = {"id", "uuid", "guid", "identifier", "serial", "barcode", "accession"}
_SUBJECT_TOKENS = {"sample", "subject", "patient", "specimen", "participant"}
_NUMBER_TOKENS = {"case", "record", "row", "name", "code", "no", "nr", "num", "number", "index", "idx", "key"}
_DATE_TOKENS = {"date", "datetime", "timestamp", "datum"}


def numeric_suspects(names: list[str], values: np.ndarray) -> dict[str, str]:
    """Return what each bookkeeping column among columns of numbers is."""
    head = values[:_ROWS_SCREENED]
    whole = ((head == np.rint(head)) | np.isnan(head)).all(axis=0)
    with np.errstate(invalid="ignore"):
        rising = (np.diff(head, axis=0) > 0).mean(axis=0) if len(head) > 1 else np.zeros(len(names))
    ordered = (rising > 0.8) | (rising < 0.2)
    verdicts = {
        name: _judge_numbers(_tokens_of(name), values[:, j], whole[j], ordered[j])
        for j, name in enumerate(names)
        if whole[j] or ordered[j] or head[0, j] > _EPOCH_SECONDS[0] or _DATE_TOKENS & _tokens_of(name)
    }
    return {name: verdict for name, verdict in verdicts.items() if verdict}


def text_suspect(name: str, cells: DistinctCells, holds_numbers: bool) -> str | None:
    """Return what a column of text is, if it is bookkeeping."""
    n_distinct, n_filled = len(cells.texts), cells.counts.sum()
    some = cells.texts[:200]
    if cells.column.dtype.kind in "mM" or 2 * sum(bool(DATE.fullmatch(text)) for text in some) > len(some):
        return A_DATE
    mostly_distinct = n_distinct > max(_MANY, n_filled / 2) or n_distinct == n_filled >= _LEAST_ROWS
    if _is_named_identifier(_tokens_of(name), n_distinct, n_filled):
        return IDENTIFIER
    return IDENTIFIER if mostly_distinct and not holds_numbers else None


def _judge_numbers(tokens: set[str], column: np.ndarray, whole: bool, ordered: bool) -> str | None:
    if tokens & _DATE_TOKENS and not tokens & {"to", "days", "since"}:
        return A_DATE
    known = column if np.isfinite(column).all() else column[np.isfinite(column)]
    if len(known) < _LEAST_ROWS:
        return None
    steps = np.diff(known)
    usual = np.median(steps[:_ROWS_SCREENED]) if ordered else 0
    # Counting may skip deleted rows, or start again in each class.
    if usual and (np.isclose(steps, usual).mean() > 0.93 or (whole and (steps * usual > 0).all())):
        return COUNTER
    low, high = known.min(), known.max()
    if any(_EPOCH_SECONDS[0] < low / unit < high / unit < _EPOCH_SECONDS[1] for unit in (1, 1000)):
        return A_DATE
    if not whole:
        return None
    if _names_a_unit(tokens) and (steps == 1).mean() > 0.7:
        return COUNTER
    if 19_000_101 <= low < high <= 21_001_231 and (known % 100 <= 31).all() and (known // 100 % 100 <= 12).all():
        return A_DATE
    if _names_a_unit(tokens) or high - low >= len(known) - 1:
        n_distinct = len(np.unique(known))
        if _is_named_identifier(tokens, n_distinct, len(known)):
            return IDENTIFIER
        if n_distinct == len(known) >= _MANY and high - low < 1.5 * len(known):  # Row numbers, shuffled.
            return IDENTIFIER
    return None


def _is_named_identifier(tokens: set[str], n_distinct: int, n_rows: int) -> bool:
    """The plainer the name, the fewer values it takes."""
    least = 1 if tokens & _ID_TOKENS else 4 if tokens & _SUBJECT_TOKENS else min(_MANY, n_rows / 2)
    return _names_a_unit(tokens) and n_distinct > least


def _names_a_unit(tokens: set[str]) -> bool:
    return bool(tokens & _ID_TOKENS) or (bool(tokens) and tokens <= _SUBJECT_TOKENS | _NUMBER_TOKENS)


def _tokens_of(name: str) -> set[str]:
    return {text.lower() for text in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
