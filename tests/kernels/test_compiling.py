"""The cache on disk, tried on a copy of the package's kernel folder with two small files beside it."""

import os
import shutil
from pathlib import Path

import pytest

import featuregym

IMPORT = "from featuregym.kernels.compiling import inlined, kernel\n"
ASK = "from featuregym.caller import ask; print(ask(), len(ask.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "featuregym"
    shutil.copytree(
        Path(featuregym.__file__).with_name("kernels"), folder / "kernels", ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / "__init__.py").write_text("__version__ = '1'")
    (folder / "callee.py").write_text(f"{IMPORT}@inlined\ndef answer(): return 1")
    (folder / "caller.py").write_text(
        f"{IMPORT}from featuregym.callee import answer\n@kernel\ndef ask(): return answer()"
    )
    return folder


@pytest.fixture
def ask(package, run_python):
    """Return the kernel's answer in a new process, and whether it came from the cache."""

    def run(**variables):
        inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        result = run_python("-B", "-c", ASK, cwd=package.parent, env=inherited | variables)
        assert result.stderr == ""
        return tuple(map(int, result.stdout.split()))

    return run


def test_a_change_in_a_callees_file_reaches_the_kernel(package, ask):
    assert [ask(), ask()] == [(1, 0), (1, 1)]
    (package / "callee.py").write_text((package / "callee.py").read_text().replace("1", "2"))
    assert ask() == (2, 0)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_file_heals(package, ask, suffix):
    ask()
    (cached,) = package.rglob(f"*.{suffix}")
    cached.write_bytes(b"")
    assert [ask(), ask()] == [(1, 0), (1, 1)]


def test_with_nowhere_to_write_it_still_runs(package, ask):
    blocked = package / "__pycache__"
    blocked.touch()  # A file in a folder's place stops even root.
    assert ask(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, 0)
