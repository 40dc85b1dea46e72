"""How a training file was read. It travels with the table into the model, so that later files are read alike."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

_KEY = "featuregym"
DATE_UNIT = "date"


@dataclass(frozen=True)
class ReadingPlan:
    """The marks, units and spellings of a file. These names are part of the file format.

    Attributes
    ----------
    missing : list of str
        The user's own marks of a missing cell.
    decimal, separator, encoding, case : str or None
        As given, or as the file showed.
    number_duplicates : bool
    units : dict
        For each column of numbers that had one, its unit or `DATE_UNIT`.
    label_spellings : dict
        How the file writes each class that Python would write otherwise.
    unnamed : list of int, or None
        If the file had no header, its number of columns and the label's position.
    """

    missing: list[str] = field(default_factory=list)
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    case: str | None = None
    number_duplicates: bool = False
    units: dict[str, str] = field(default_factory=dict)
    label_spellings: dict[str, str] = field(default_factory=dict)
    unnamed: list[int] | None = None

    def attach(self, X: pd.DataFrame) -> None:
        """Put the plan in a table's `attrs`. As text it costs pandas nothing to copy, and parquet can store it."""
        X.attrs[_KEY] = json.dumps(asdict(self))

    @classmethod
    def of(cls, X: Any) -> "ReadingPlan | None":
        """Return the plan of a table that came from a file."""
        text = X.attrs.get(_KEY) if isinstance(X, pd.DataFrame) else None
        return None if text is None else cls(**json.loads(text))
