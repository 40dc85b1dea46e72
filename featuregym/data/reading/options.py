"""What a user can say about a file that is ambiguous."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

from featuregym._base.checks import check_count, look_up
from featuregym._base.errors import InputError

MISSING_MARKS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>")
LABEL_NAMES = ("class", "label", "target")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass
class ReadOptions:
    """The keywords of `read_table`; the commands spell them with dashes. Rows count from 1, as in an editor.

    Parameters
    ----------
    target : str or int, optional
        The label's column. By default the one named class, label or target, else the last.
    keep : list of str
        Columns that the commands must select. They are used whatever they look like.
    drop : list of str
        Columns to leave out.
    group : str, optional
        The column that says which rows belong together. It is not a feature. By default the commands take
        an identifier that repeats.
    no_group : bool
        Take every row as independent.
    text : list of str
        Columns that hold categories, whatever they look like.
    missing : list of str
        More marks of a missing cell.
    header_row : int, optional
        The row that names the columns; 0 if there is none.
    skip_row : list of int
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
    sheet : str, optional
    case : {"merge", "keep"}, optional
        Whether categories that differ only in letter case or spaces are one.
    number_duplicates : bool
        Tell columns of one name apart as ``name``, ``name_2``, ...
    use : list of str
        Columns to use although they look like a counter, an identifier or a date.
    encoding : str, optional
        Needed for text that is not UTF-8, cp1252, or UTF-16 with a byte-order mark.
    """

    target: Hashable | None = None
    keep: Collection[Hashable] = ()
    drop: Collection[Hashable] = ()
    group: Hashable | None = None
    text: Collection[Hashable] = ()
    missing: Collection[str] = ()
    header_row: int | None = None
    skip_row: Collection[int] = ()
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    case: str | None = None
    number_duplicates: bool = False
    use: Collection[Hashable] = ()
    encoding: str | None = None
    no_group: bool = False

    def __post_init__(self) -> None:
        for name in "keep", "drop", "use", "text", "missing", "skip_row":
            given = getattr(self, name)
            setattr(
                self, name, (given,) if isinstance(given, str | int | float) else tuple(() if given is None else given)
            )
        if self.no_group and self.group is not None:
            raise InputError("Pass --group or --no-group, not both.")
        look_up("decimal mark", self.decimal, dict.fromkeys([None, ".", ","]))
        look_up("case", self.case, dict.fromkeys([None, "merge", "keep"]))
        if self.header_row is not None:
            check_count("header_row", self.header_row, 0)
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(self.separator) != 1:
                raise InputError(f"The separator must be one character, 'tab' or 'space'; got {self.separator!r}.")

    @property
    def own_marks(self) -> list[str]:
        """The user's marks of a missing cell, as text."""
        return [str(mark).strip() for mark in self.missing]

    @property
    def missing_marks(self) -> frozenset[str]:
        """All the marks of a missing cell, in a format that has no types."""
        return frozenset([*MISSING_MARKS, *self.own_marks])
