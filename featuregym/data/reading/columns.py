"""What the cells of one column mean: numbers or categories. Training files and later ones both come through here."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow

from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.data.categories import are_codes, factorize_text, flag_as_digit, fold
from featuregym.data.plan import DATE_UNIT
from featuregym.data.reading.grid import Grid
from featuregym.data.reading.options import MISSING_MARKS, ReadOptions
from featuregym.data.reading.spelling import DATE, DRESSED_NUMBER, decimal_mark, is_number, to_number

_SHORT_CODE = 2  # "Aa" and "aa" may well be different things.
_MANY_VALUES = 5
_VALUES_SEEN = 2000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")


class DistinctCells:
    """A column as the text of its distinct cells. A code of -1 is a missing cell."""

    def __init__(self, column: pd.Series, missing_marks: Collection[str], strip: bool) -> None:
        self.column = column
        codes, texts = factorize_text(column)
        texts = [text.strip() for text in texts] if strip else texts
        places, distinct = pd.factorize(np.array([None if text in missing_marks else text for text in texts], object))
        self.codes, self.texts = np.append(places, -1).astype(np.int32)[codes], distinct.tolist()
        self.counts = np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def first_row(self, place: int) -> int:
        return int(self.column.index[np.argmax(self.codes == place)])

    def spread(self, values: Collection, dtype: type) -> np.ndarray:
        """Return a value for each row, given one for each text."""
        return np.append(np.array(values, dtype), np.nan)[self.codes]


@dataclass
class Interpreter:
    """Turns the columns of a grid into floats or text, and notes what it changed.

    Attributes
    ----------
    usual_decimal : str or None
        The decimal mark for numbers that show none, from a model's training file.
    may_be_text : bool
        Not so for the columns of a model that is already fitted.
    decimal : str or None
        The mark that was given, or that the file has shown.
    units : dict
        Of each column that had one.
    """

    options: ReadOptions
    grid: Grid
    usual_decimal: str | None = None
    may_be_text: bool = True
    units: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.notes, self.decimal = list(self.grid.notes), self.grid.decimal

    def distinct(self, column: pd.Series, known: Collection[str] = ()) -> DistinctCells:
        """Find the missing cells. One of the usual marks is a value if it is among a model's `known` categories."""
        usual = set() if self.grid.is_typed else {"", *self.grid.error_marks, *(set(MISSING_MARKS) - set(known))}
        return DistinctCells(column, {*usual, *self.options.own_marks}, strip=not self.grid.is_typed)

    def holds_numbers(self, cells: DistinctCells) -> bool:
        """Return whether a column is one of numbers, even if some of its cells are not."""
        if not cells.texts or self.grid.is_typed:
            return not cells.texts or pd.api.types.infer_dtype(cells.column) in ("integer", "floating", "decimal")
        if are_codes(cells.texts):
            return False
        texts, counts = cells.texts[:_VALUES_SEEN], cells.counts[:_VALUES_SEEN]
        dressed = [DRESSED_NUMBER.fullmatch(text) for text in texts]
        # A few values such as "1st" and "2nd" are categories; many, or a sign such as %, are measurements.
        many = sum(map(bool, dressed)) > 2 * _MANY_VALUES
        numeric = np.array(
            [
                is_number(text) or bool(match and (many or not (match[3] or "").isalpha()))
                for text, match in zip(texts, dressed, strict=True)
            ]
        )
        by_cells = 2 * counts[numeric].sum() > counts.sum()
        n_others = (~numeric).sum()  # One word among numbers marks what is missing, however often.
        return bool(by_cells or numeric.sum() >= (2 if n_others == 1 else max(_MANY_VALUES, n_others)))

    def numbers(self, column: pd.Series) -> np.ndarray:
        """Return floats. A unit that every cell shares is dropped, and a date written year first counts days."""
        if column.dtype.kind in "fiub":
            return column.to_numpy(np.float64, na_value=np.nan)
        cells = self.distinct(column)
        name, texts = str(column.name), cells.texts
        decimal = "." if self.grid.is_typed and not self.options.decimal else self.decimal
        decimal = decimal or decimal_mark(texts[:_VALUES_SEEN])
        mark = decimal or self.usual_decimal
        if mark != "," and (plain := _plain_numbers(texts)) is not None:
            return cells.spread(plain, float)
        if texts and all(_ISO_DATE.fullmatch(text) for text in texts):
            moments = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
            if not moments.hasnans:
                self.units[name] = DATE_UNIT
                return cells.spread((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), float)
        texts = self._without_unit(name, texts)
        decimal = decimal or decimal_mark(texts)
        self.decimal = self.decimal or (None if self.grid.is_typed else decimal)
        mark = decimal or self.usual_decimal
        # A cell that was a number before it became text here has a decimal point, whatever the file's mark.
        typed = {str(cell) for cell in column.unique() if isinstance(cell, float)} if mark == "," else set()
        values = []
        for place, text in enumerate(texts):
            value = float(text) if text in typed else to_number(flag_as_digit(text), mark or ".")
            if value is None or (mark is None and "," in text):
                self._refuse(cells, place, is_number(text))
            values.append(value)
        return cells.spread(values, float)

    def finite(self, values: np.ndarray, names: list[str], rows: pd.Index) -> np.ndarray:
        """Return columns of numbers with the user's marks as NaN, however they were written. Refuse infinities."""
        if marks := [to_number(mark, self.decimal or self.usual_decimal or ".") for mark in self.options.own_marks]:
            values = np.where(np.isin(values, [mark for mark in marks if mark is not None]), np.nan, values)
        if (infinite := np.isinf(values)).any():
            row, j = np.argwhere(infinite)[0]
            raise InputError(
                f"Column {names[j]!r} holds an infinite value in row {rows[row]}. Pass --missing={values[row, j]} "
                f"to treat it as missing{f', or --drop {names[j]!r}' * self.may_be_text}."
            )
        return values

    def categories(self, cells: DistinctCells, is_label: bool = False) -> pd.Categorical:
        """Return text. In a format without types, spellings that differ only in letter case or spaces are made one."""
        name, texts = cells.column.name, list(cells.texts)
        case = self.options.case or ("keep" if self.grid.is_typed else None)
        spellings = defaultdict(list)
        for place in np.argsort(-cells.counts, kind="stable").tolist() if case != "keep" else []:
            spellings[fold(texts[place])].append(place)
        merged = []
        for folded, (usual, *others) in spellings.items():
            if others and len(folded) <= _SHORT_CODE and case is None:
                doubt = (
                    f"Column {name!r} has both {texts[usual]!r} and {texts[others[0]]!r} (row "
                    f"{cells.first_row(others[0])}). Pass --case merge if they are the same, or --case keep if not."
                )
                if is_label:
                    raise InputError(doubt)
                self.notes.append(f"{doubt} They were kept apart.")
                continue
            for place in others:
                merged.append(f"{texts[place]!r} as {texts[usual]!r}")
                texts[place] = texts[usual]
        if merged:
            self.notes.append(f"In column {name!r}, read {listing(merged)} (--case keep tells them apart).")
        places, distinct = pd.factorize(pd.Index(texts), sort=True)
        return pd.Categorical.from_codes(np.append(places, -1).astype(np.int32)[cells.codes], distinct, validate=False)

    def _without_unit(self, name: str, texts: list[str]) -> list[str]:
        dressed = [DRESSED_NUMBER.fullmatch(text) for text in texts]
        dresses = {match and (match[1], match[3] or "") for match in dressed}
        if not (len(dresses) == 1 and (dress := dresses.pop()) and any(dress) and dress[0] in "$€£¥"):
            return texts
        self.units[name] = "".join(dress)
        self.notes.append(f"Column {name!r} was read as numbers, without its {''.join(dress)!r}; no unit is converted.")
        return [match[2] for match in dressed if match]

    def _refuse(self, cells: DistinctCells, place: int, is_a_number: bool) -> NoReturn:
        name, text = cells.column.name, cells.texts[place]
        found = f"Column {name!r} holds numbers, but row {cells.first_row(place)} has {text!r}"
        as_text = f" Pass --text {name!r} if the column holds categories." * self.may_be_text
        if DATE.fullmatch(text):
            raise InputError(
                f"Column {name!r} has the date {text!r} in row {cells.first_row(place)}. To be used as a number, every "
                f"date must be written year first, as 2024-12-31.{as_text}"
            )
        if is_a_number:
            raise InputError(
                f"{found}, whose decimal mark is in doubt. Pass --decimal , or --decimal . to say which the whole "
                f"file uses.{as_text}"
            )
        raise InputError(
            f"{found}. Pass --missing {text!r} if that marks a missing value, or "
            f"--skip-row {cells.first_row(place)}.{as_text}"
        )


def _plain_numbers(texts: list[str]) -> np.ndarray | None:
    try:
        return pyarrow.array(texts, pyarrow.string()).cast(pyarrow.float64()).to_numpy()
    except pyarrow.ArrowInvalid:
        return None
