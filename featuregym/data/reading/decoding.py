"""A file's bytes as text."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

from featuregym._base.errors import InputError
from featuregym.data.reading.grid import Request

MAX_UNPACKED_BYTES = 2 << 30


class Decoded(NamedTuple):
    """A file's text, and the encoding that gave it."""

    text: str
    encoding: str

    @property
    def notes(self) -> list[str]:
        """Any bytes are valid in an old encoding, so the user is told which was taken."""
        return [] if self.encoding.startswith("utf") else [f"The text was read as {self.encoding} (see --encoding)."]


def is_packed(path: Path) -> bool:
    """Return whether a name ends in .gz."""
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str:
    """Return the suffix that names a file's format."""
    return (path.with_suffix("") if is_packed(path) else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """Return what a file holds, unpacked."""
    if not is_packed(path):
        return path.read_bytes()
    try:
        with gzip.open(path) as stream:
            data = stream.read(MAX_UNPACKED_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as gzip: {error}") from None
    if len(data) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it first.")
    return data


def read_text(path: Path, request: Request) -> Decoded:
    """Decode a file as the user says, or else by its byte-order mark, as UTF-8, or as the training file or cp1252."""
    from bs4 import UnicodeDammit

    if given := request.options.encoding:
        try:
            return Decoded(read_bytes(path).decode(given).removeprefix("\ufeff"), given.lower())
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{path} cannot be read with --encoding {given}: {error}.") from None
    likely = ["utf-8", request.plan.encoding or "cp1252"]
    if not (data := read_bytes(path)):
        raise InputError("The file holds no table.")
    found = UnicodeDammit(data, user_encodings=likely)
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    if "\0" in text or found.contains_replacement_characters or not encoding.startswith(("utf", *likely)):
        raise InputError(f"{path} is not text in UTF-8, {likely[1]} or marked UTF-16. Name its --encoding.")
    return Decoded(text, encoding)
