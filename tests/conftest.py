import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import featuregym as fg


@pytest.fixture(autouse=True, scope="session")
def one_thread_each():
    """The tests run side by side, and the oracles' thread pools would fight."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def wine():
    return fg.load_dataset("wine")


@pytest.fixture
def mixed():
    """A table with text, missing cells and a constant column, whose label follows `colour` and `size`."""
    rng = np.random.default_rng(0)
    y = pd.Series(rng.choice(["cat", "dog", "eel"], 150), name="kind")
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=150),
            "colour": y.map({"cat": "red", "dog": "green", "eel": "green"}),
            "same": 7,
            "size": (y == "eel") * 100 + rng.normal(0, 5, 150),
            "town": rng.choice(["a", "b", "c", "None"], 150),
            "empty": np.nan,
        }
    )
    X.loc[::9, ["noise", "town"]] = np.nan
    return X, y


@pytest.fixture
def run_python():
    def run(*args, **options):
        return subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True, **options)

    return run


@pytest.fixture
def cli():
    from typer.testing import CliRunner

    from featuregym.cli import app

    return lambda *args: CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)


@pytest.fixture
def run_examples(tmp_path, monkeypatch, cli, run_python):
    """Run a page's commands, then its Python blocks in one process, and count them.

    The papers' whole grids are left to the runner's tests.
    """

    def run(text):
        monkeypatch.chdir(tmp_path)
        X, y = fg.load_dataset("wine")
        X.assign(batch=X.index % 10, grape=y).to_csv("lab.csv", index=False)
        X.to_csv("new.csv", index=False)
        shell = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
        commands = re.findall(r"^featuregym ((?!reproduce).*)$", shell, re.MULTILINE)
        for line in commands:
            assert cli(*shlex.split(line, comments=True)).exit_code == 0, line
        if blocks := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            result = run_python("-c", "\n".join(blocks))
            assert result.returncode == 0, result.stderr
        return len(commands) + len(blocks)

    return run
