"""Cells as text, and when two of them are the same value under another type or spelling."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

BLANK = "(blank)"  # The second category of a column that holds only one value and missing cells.
MOST_CODES = 32
_TICKED, _UNTICKED = {"yes", "y", "true", "1", "x", "✓"}, {"", "blank", "no", "n", "false", "0"}
_FLAGS = {"true": "1", "false": "0"}
# Narrower than Python's `float`, which reads 1_11 as 111.
_NUMBER = re.compile(r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?|(?P<special>inf(inity)?|nan))\s*", re.I | re.A)
_PADDED = re.compile(r"0\d+", re.A)


def factorize_text(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return codes (-1 for a missing cell) and the text of each distinct value."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Cells such as lists cannot be hashed.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    # A column of whole numbers turns into floats when it gains a missing cell; 1.0 must still be "1".
    return codes, [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct.tolist()]


def fold(text: str) -> str:
    """Return text without its letter case and spaces, and with each accent written one way."""
    return "".join(normalize("NFKC", text).split()).casefold()


def flag_as_digit(text: str) -> str:
    """Return "1" for true and "0" for false, in any letter case. Other text stays."""
    return _FLAGS.get(text.lower(), text)


def is_plain_number(text: str) -> bool:
    """Return whether text is a number as programs write them."""
    return _NUMBER.fullmatch(text) is not None


def is_padded(text: str) -> bool:
    """Return whether text is digits that start with a needless zero."""
    return _PADDED.fullmatch(text) is not None


def are_codes(texts: Sequence[str]) -> bool:
    """Return whether a column's distinct cells are a few codes such as 01 and 02, which are names, not amounts."""
    return len(texts) <= MOST_CODES and any(map(is_padded, texts)) and all(text.isdigit() for text in texts)


def match_categories(texts: Sequence[str], categories: Sequence[str], case_matters: bool) -> list[int | None]:
    """Return the place of the category that each text is, or else of the only one that it can mean."""
    exact = {category: place for place, category in enumerate(categories)}
    if all(text in exact for text in texts):
        return [exact[text] for text in texts]

    def meaning(text: str) -> Decimal | str:
        number = _NUMBER.fullmatch(flag_as_digit(text))
        if number and not number["special"]:
            return Decimal(number[0])
        return normalize("NFC", text.strip()) if case_matters else fold(text)

    candidates = defaultdict(list)
    for place, category in enumerate(categories):
        candidates[meaning(category)].append(place)
    unique = {key: places[0] for key, places in candidates.items() if len(places) == 1}
    if tuple(categories[1:]) == (BLANK,) and fold(categories[0]) not in _UNTICKED:
        ticked = dict.fromkeys(map(meaning, _TICKED), 0) if fold(categories[0]) in _TICKED else {}
        unique = dict.fromkeys(map(meaning, _UNTICKED), 1) | ticked | unique
    return [exact[text] if text in exact else unique.get(meaning(text)) for text in texts]
