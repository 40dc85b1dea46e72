"""The file format of models and policies: a zip of one JSON header and NumPy arrays. Reading runs no code."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from featuregym import __version__
from featuregym._base.errors import InputError
from featuregym._base.files import FilePath, writing

FORMAT = "featuregym"
VERSION = 2
MAX_UNPACKED_BYTES = 2 << 30
_HEADER = "header.json"


def write_archive(path: FilePath, header: dict[str, Any], arrays: Mapping[str, np.ndarray], overwrite: bool) -> None:
    """Write a file whose bytes depend only on what it holds."""
    with writing(path, overwrite) as draft, zipfile.ZipFile(draft, "w") as archive:
        text = json.dumps({"format": FORMAT, "version": VERSION, "release": __version__, **header})
        archive.writestr(zipfile.ZipInfo(_HEADER), text, zipfile.ZIP_DEFLATED, 1)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)


class NewerFile(Exception):
    """Raised inside `open_archive` for a sound file that holds something which only a later release knows."""


@contextmanager
def open_archive(path: FilePath) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield a file's header and arrays. Whatever else goes wrong in making sense of them is reported as damage."""
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
                header = json.loads(archive.read(_HEADER))
                if header["format"] != FORMAT:
                    raise InputError("its header is not ours")
                if header["version"] > VERSION:
                    raise NewerFile(f"format version {header['version']}, and this release reads up to {VERSION}")
                # `read` verifies a member's checksum. NumPy would parse a stream before it got that far.
                members = ((name, archive.read(name)) for name in archive.namelist() if name != _HEADER)
                yield header, {name[:-4]: np.load(BytesIO(data), allow_pickle=False) for name, data in members}
        except NewerFile as error:
            writer = f"a newer featuregym ({header['release']})" if "release" in header else "a newer featuregym"
            raise InputError(f"{path} was written by {writer}: it has {error}. Upgrade to open it.") from None
        except _DAMAGE as error:
            raise InputError(f"{path} is truncated, damaged, or not a featuregym file ({error}).") from None


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    MemoryError,
)
