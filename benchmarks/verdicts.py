"""How often each command finds a signal: in noise, and where there is one. Seeds count from 0.

Arguments may name some of the commands, and "noise" or "signal".
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from designs import NOISE, SIGNAL
from joblib import Parallel, delayed
from timing import header, row
from typer.testing import CliRunner

from featuregym.cli import app

COMMANDS = "shortlist", "select", "rules"
PARTS = {"noise": (NOISE, 50), "signal": (SIGNAL, 25)}


def finds_signal(command, kind, seed):
    with tempfile.TemporaryDirectory() as folder:
        path, designs = Path(folder, "t.csv"), NOISE | SIGNAL
        designs[kind](np.random.default_rng([list(designs).index(kind), seed])).to_csv(path, index=False)
        arguments = [command, str(path), "--json", "--jobs", "1", "--seed", str(seed)]
        found = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)["found_signal"]
    return {"command": command, "kind": kind, "found": bool(found)}


if __name__ == "__main__":
    commands = [each for each in COMMANDS if each in sys.argv] or COMMANDS
    for title in [each for each in PARTS if each in sys.argv] or PARTS:
        kinds, n_tables = PARTS[title]
        jobs = (delayed(finds_signal)(c, kind, seed) for c in commands for kind in kinds for seed in range(n_tables))
        runs = pd.DataFrame(Parallel(-1)(jobs)).pivot_table("found", "kind", "command", "sum", sort=False)
        header(f"{title.capitalize()}: signals found in {n_tables} tables of each kind", "Kind", *runs)
        for kind, counts in runs.iterrows():
            row(kind, *counts)
        row("**All**", *(f"{share:.1%}" for share in runs.mean() / n_tables))
