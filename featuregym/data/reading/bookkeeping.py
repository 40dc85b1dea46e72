"""Columns that say which row this is, not what it is like. In a file sorted by class they would win any search.

Only what is surely bookkeeping is left out. What only might be stays, and the user is told.
"""

import re
from typing import NamedTuple

import numpy as np

from featuregym.data.reading.columns import DistinctCells
from featuregym.data.reading.spelling import DATE

COUNTER, IDENTIFIER, A_DATE = "a row counter", "an identifier", "a date or time"
MANY_UNITS = 10
_LEAST_ROWS = 10
_MANY = 20
_ROWS_SCREENED = 2000
_EPOCH_SECONDS = (6.3e8, 2.2e9)  # Since 1970: the years 1990 to 2039.
_SPREADSHEET_DAYS = (20_000, 60_000)  # Since 1900: the years 1954 to 2064.

_ID = "id|uuid|guid|identifier|barcode"
_NUMBER = "no|nr|num|number|name|code|key|index|idx"
_UNIT = (
    "sample|subject|subj|patient|specimen|participant|respondent|person|individual|donor|customer|client|user|member"
    "|student|employee|passenger|account|animal|mouse|rat|record|row|case|instance|observation|obs|serial|accession"
)
_SURE_NAME = re.compile(
    rf"({_ID})( \d+| ref)?|mrn|ssn|rownames?|unnamed \d+|({_UNIT}) ?({_ID}|{_NUMBER})|({_ID}) ({_UNIT})"
    r"|medical record (number|no)"
)
# These name an identifier if it has many values: `subject` may be maths or history, and `type id` a category.
_LIKELY_NAME = re.compile(rf"{_UNIT}|[psu]id|(\w+ )+({_ID})")
# These do if no value repeats.
_POSSIBLE_NAME = re.compile(f"{_NUMBER}|")
_DATE_TOKENS = {"date", "datetime", "timestamp", "datum", "time", "stamp", "created", "updated", "dob"}
_YEAR = re.compile(r"\d{4}|\d+\W+\w+\W+\d\d")


class Suspicion(NamedTuple):
    """What a column looks like, and whether that is beyond doubt."""

    kind: str
    is_sure: bool = True


def is_identifiers_name(name: str) -> bool:
    """Return whether a name is wholly one that identifiers have."""
    return bool(_SURE_NAME.fullmatch(_spaced(name)) or _LIKELY_NAME.fullmatch(_spaced(name)))


def numeric_suspects(names: list[str], values: np.ndarray) -> dict[int, Suspicion]:
    """Judge columns of numbers. A column that has no name in the header is named ""."""
    head = values[:_ROWS_SCREENED]
    whole = ((head == np.rint(head)) | np.isnan(head)).all(axis=0)
    with np.errstate(invalid="ignore"):
        rising = (np.diff(head, axis=0) > 0).mean(axis=0) if len(head) > 1 else np.zeros(len(names))
    ordered = (rising > 0.8) | (rising < 0.2)
    verdicts = {
        j: _judge_numbers(name, values[:, j], whole[j], ordered[j])
        for j, name in enumerate(names)
        if whole[j] or ordered[j] or head[0, j] > _SPREADSHEET_DAYS[0] or is_identifiers_name(name)
    }
    return {j: verdict for j, verdict in verdicts.items() if verdict}


def text_suspect(name: str, cells: DistinctCells, holds_numbers: bool) -> Suspicion | None:
    """Judge a column of text."""
    n_distinct, n_filled = len(cells.texts), cells.counts.sum()
    some = cells.texts[:200]
    dates = [text for text in some if DATE.fullmatch(text)]
    # Without a year, 3:45 may be a duration, and 10-May a range that a spreadsheet has spoilt.
    if cells.column.dtype.kind in "mM" or 2 * sum(bool(_YEAR.search(text)) for text in dates) > len(some):
        return Suspicion(A_DATE)
    if holds_numbers:
        return None
    if n_distinct > max(_MANY, 0.9 * n_filled) or n_distinct == n_filled >= _LEAST_ROWS:
        return Suspicion(A_DATE if 2 * len(dates) > len(some) else IDENTIFIER)
    if by_name := _judge_name(name, n_distinct, n_filled):
        return by_name
    if 2 * len(dates) > len(some):
        return Suspicion(A_DATE, False)
    return Suspicion(IDENTIFIER, False) if n_distinct > max(_MANY, n_filled / 4) else None


def _judge_numbers(name: str, column: np.ndarray, whole: bool, ordered: bool) -> Suspicion | None:
    known = column if np.isfinite(column).all() else column[np.isfinite(column)]
    if not len(known):
        return None
    spaced, low, high, is_long = _spaced(name), known.min(), known.max(), len(known) >= _LEAST_ROWS
    is_named = is_identifiers_name(name) or bool(_POSSIBLE_NAME.fullmatch(spaced))
    steps = np.diff(known) if is_long and (ordered or is_named) else np.zeros(1)
    usual = np.median(steps[:_ROWS_SCREENED])
    regular = np.isclose(steps, usual).mean() if usual else 0
    # Counting may skip deleted rows, or start again in each class.
    if whole and abs(usual) == 1 and regular > (0.7 if is_named else 0.93):
        return Suspicion(COUNTER)

    is_epoch = any(_EPOCH_SECONDS[0] < low / unit <= high / unit < _EPOCH_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9))
    is_spelt = whole and 19_000_101 <= low <= high <= 21_001_231
    is_spelt = is_spelt and (known % 100 <= 31).all() and (known // 100 % 100 <= 12).all()
    tokens = set(spaced.split())
    is_serial = _SPREADSHEET_DAYS[0] < low <= high < _SPREADSHEET_DAYS[1] and "time" not in tokens
    if tokens & _DATE_TOKENS and not tokens & {"to", "since"} and (is_epoch or is_spelt or is_serial):
        return Suspicion(A_DATE)

    is_dense = whole and len(known) - 1 <= high - low < 1.5 * len(known) and len(known) >= _MANY
    n_distinct = len(np.unique(known)) if is_named or is_dense else 0
    if is_named and (by_name := _judge_name(name, n_distinct, len(known))):
        return by_name if whole else Suspicion(IDENTIFIER, False)
    if regular > 0.93 or (whole and (steps * usual > 0).all()):
        return Suspicion(COUNTER, False)
    if is_dense and n_distinct == len(known):
        return Suspicion(IDENTIFIER, False)
    return Suspicion(A_DATE, False) if is_long and whole and (is_epoch or is_spelt) else None


def _judge_name(name: str, n_distinct: int, n_rows: int) -> Suspicion | None:
    spaced = _spaced(name)
    if _SURE_NAME.fullmatch(spaced):
        return Suspicion(IDENTIFIER)
    if _LIKELY_NAME.fullmatch(spaced) and n_distinct > 2:
        return Suspicion(IDENTIFIER, n_distinct >= MANY_UNITS)
    if _POSSIBLE_NAME.fullmatch(spaced) and n_distinct == n_rows >= _LEAST_ROWS:
        return Suspicion(IDENTIFIER, name != "NO")  # Nitric oxide.
    return None


def _spaced(name: str) -> str:
    """Return "patient id 2" for PatientID_2."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
