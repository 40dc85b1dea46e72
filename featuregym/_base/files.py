"""Write files so that nothing is lost: whole or not at all, and never over another unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile

FilePath = str | PathLike[str]


def check_free(path: FilePath, overwrite: bool) -> None:
    """Refuse to write over a file unless asked."""
    if Path(path).is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} already exists. Choose another name, or pass --overwrite (overwrite=True).")


def check_writable(path: FilePath, overwrite: bool) -> None:
    """Make a file's folder and try it, so that no work is done that could not be saved."""
    check_free(path, overwrite)
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=Path(path).parent).close()
    except OSError as error:
        raise OSError(f"Cannot write to the folder {Path(path).parent}: {error.strerror}.") from None


@contextmanager
def writing(path: FilePath, overwrite: bool) -> Iterator[Path]:
    """Yield a draft's path. Once the block succeeds the draft becomes `path` in one step, so no reader sees half."""
    check_free(path, overwrite)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{token_hex(6)}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        check_free(path, overwrite)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
