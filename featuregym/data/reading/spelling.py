"""How people write numbers and dates."""

import re
from collections.abc import Iterable

_SPACES = " \u00a0\u202f'’"
_MONTH = "(jan|feb|mar|mär|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez)[a-zä]*\\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|gmt|[+-]\d\d:?\d\d)?"
_DAY = (
    rf"\d{{1,4}}[-/.]\s?\d{{1,2}}[-/.]\s?\d{{2,4}}|\d{{4}}[-/.]\d{{1,2}}[-/.]\d|\d{{4}}[-/](\d\d|[qw]\d+)|\d\d?/\d{{4}}"
    rf"|\d\d?(st|nd|rd|th|\.)?[-\s]?{_MONTH}([-\s,]*\d{{2,4}})?|{_MONTH}[-\s]\d+(st|nd|rd|th)?(,?\s\d{{4}})?"
)
DATE = re.compile(rf"([a-z]{{3,9}},?\s)?({_DAY})([t\s,]+{_TIME})?|{_TIME}|\d{{8}}t\d+z?", re.IGNORECASE)
# A number with a sign of currency, a bound or a unit: "$5", "<0.05", "12 mg".
DRESSED_NUMBER = re.compile(r"([$€£¥<>≤≥~]?)\s?([-+−]?[\d.,]*\d)\s?([%$€£¥°]|[^\W\d_][^\d\s]{0,7})?")


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}([{grouping}{_SPACES}]\d{{3}})+"
    return re.compile(rf"[-+−]?((?=[{decimal}]?\d)({whole})([{decimal}]\d*)?(e[-+]?\d+)?|inf(inity)?)", re.I | re.A)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("−", "-", "," + _SPACES),
    ",": str.maketrans("−,", "-.", "." + _SPACES),
}


def to_number(cell: str, decimal: str) -> float | None:
    """Return the number in a cell, which may group its thousands, or None."""
    return float(cell.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(cell) else None


def is_number(cell: str) -> bool:
    """Return whether a cell is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that most numbers show beyond doubt; 1.234 and 1,234 show nothing."""
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            lead += bool(_NUMBER["."].fullmatch(cell)) - bool(_NUMBER[","].fullmatch(cell))
    return "." if lead > 0 else "," if lead < 0 else None
