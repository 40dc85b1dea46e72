"""What the cells of one column mean: numbers or categories. Nothing in doubt is guessed."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.spelling import DATE, DRESSED_NUMBER, decimal_mark, fold, is_number, to_number
from featuregym.data.schema import factorize_text

_SHORT_CODE = 2  # "Aa" and "aa" may well be different things.
_MANY_VALUES = 5
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")


class DistinctCells:
    """A column as its distinct cells, without spaces round them. A code of -1 is a missing cell."""

    def __init__(self, column: pd.Series, missing_marks: frozenset[str]) -> None:
        self.column = column
        codes, texts = factorize_text(column)
        stripped = [None if text.strip() in missing_marks else text.strip() for text in texts]
        places, distinct = pd.factorize(np.array(stripped, dtype=object))
        self.codes, self.texts = np.append(places, -1).astype(np.int32)[codes], distinct.tolist()
        self.counts = np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def first_row(self, place: int) -> int:
        return int(self.column.index[np.argmax(self.codes == place)])

    def spread(self, values: list, dtype: type) -> np.ndarray:
        """Return a value for each row, given one for each word."""
        return np.array([*values, np.nan], dtype=dtype)[self.codes]


@dataclass
class Interpreter:
    """Turns columns of cells into floats or text, and notes what it changed."""

    options: ReadOptions
    decimal: str | None
    notes: list[str]
    may_be_text: bool = True  # Not so for the columns of a model that is already fitted.

    def distinct(self, column: pd.Series) -> DistinctCells:
        return DistinctCells(column, self.options.missing_marks)

    def holds_numbers(self, cells: DistinctCells) -> bool:
        """Return whether a column is one of numbers, even if some of its cells are not."""
        if isinstance(cells.column.dtype, pd.CategoricalDtype) or not cells.texts:
            return not cells.texts
        dressed = [DRESSED_NUMBER.fullmatch(text) for text in cells.texts]
        # A few values such as "1st" and "2nd" are categories; many, or a sign such as %, are measurements.
        many = sum(map(bool, dressed)) > 2 * _MANY_VALUES
        numeric = np.array(
            [
                is_number(text) or bool(match and (many or not (match[3] or "").isalpha()))
                for text, match in zip(cells.texts, dressed, strict=True)
            ]
        )
        by_cells = 2 * cells.counts[numeric].sum() > cells.counts.sum()
        n_texts = (~numeric).sum()  # One word among numbers marks what is missing, however often.
        return bool(by_cells or numeric.sum() >= (2 if n_texts == 1 else max(_MANY_VALUES, n_texts)))

    def numbers(self, cells: DistinctCells) -> np.ndarray:
        """Return floats. A unit that every cell shares is dropped, and a date written year first counts days."""
        name, texts = cells.column.name, cells.texts
        if texts and all(_ISO_DATE.fullmatch(text) for text in texts):
            moments = pd.to_datetime(texts, format="ISO8601", utc=True)
            return cells.spread(list((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)), float)
        dressed = [DRESSED_NUMBER.fullmatch(text) for text in texts]
        dresses = {match and (match[1], match[3] or "") for match in dressed}
        if len(dresses) == 1 and (dress := dresses.pop()) and any(dress) and dress[0] in "$€£¥":
            self.notes.append(
                f"Column {name!r} was read as numbers, without its {''.join(dress)!r}; no unit is converted."
            )
            texts = [match[2] for match in dressed if match]
        decimal = self.decimal or decimal_mark(texts)
        # A cell that was a number before it became text here has a decimal point, whatever the file's mark.
        typed = {str(cell) for cell in cells.column.unique() if isinstance(cell, float)} if decimal == "," else set()
        values = []
        for place, text in enumerate(texts):
            value = float(text) if text in typed else to_number(text, decimal or ".")
            if value is None or (decimal is None and "," in text):
                self._refuse(cells, place, is_number(text))
            values.append(value)
        return cells.spread(values, float)

    def categories(self, cells: DistinctCells, is_label: bool = False) -> pd.Categorical:
        """Return text, with spellings that differ only in letter case or spaces made one."""
        name, texts, case = cells.column.name, list(cells.texts), self.options.case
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
