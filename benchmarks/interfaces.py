"""Start-up, commands, reading a long file, and stepping each environment."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
from timing import header, row, timed

import featuregym  # noqa: F401

COMMAND = str(Path(sys.executable).with_name("featuregym"))
SELECT_IMPORTS = "sklearn, pandas, numba, gymnasium, typer, rich.progress, rich.table"
PEER_IMPORTS = (
    "import pandas; from sklearn.datasets import load_wine; from sklearn import cluster, ensemble, preprocessing; "
    "from sklearn.feature_selection import RFECV, SequentialFeatureSelector"
)
ELIMINATION = "RFECV(ensemble.RandomForestClassifier(50, min_samples_leaf=2), n_jobs=-1).fit(X, y)"
FORWARD = (
    "from sklearn.model_selection import StratifiedKFold; SequentialFeatureSelector(cluster.KMeans(3, n_init=10), "
    "n_features_to_select=10, scoring='adjusted_rand_score', cv=StratifiedKFold()).fit(preprocessing.scale(X), y)"
)


def seconds(*command, patience=2):
    return timed(lambda: subprocess.run(command, check=True, capture_output=True, input=b"?\n" * 20), patience)[0]


def commands(folder):
    def python(code):
        return seconds(sys.executable, "-c", code)

    def command(arguments):
        return seconds(COMMAND, *arguments.replace("OUT", folder).split(), patience=6)

    def script(code):
        return python(f"{PEER_IMPORTS}; X, y = load_wine(return_X_y=True); {code}")

    imports = {
        name: (python(f"import {name}"), f"`import {name}`")
        for name in ("gymnasium", "sklearn, pandas", SELECT_IMPORTS)
    }
    select = command("select wine")
    command("shortlist wine --adaptive 3 --folds 0 --overwrite --out OUT")
    header("Seconds, with start-up", "What", "Ours", "Beside", "Ratio")
    for what, ours, peer, name in [
        ("`import featuregym`", python("import featuregym"), *imports["gymnasium"]),
        ("`featuregym --help`", command("--help"), *imports["gymnasium"]),
        ("`featuregym select wine`", select, imports[SELECT_IMPORTS][0], "importing the libraries that it uses"),
        ("the same", select, *imports["sklearn, pandas"]),
        ("the same", select, script(FORWARD), "a script of forward selection around `KMeans`, in 5 folds"),
        (
            "`featuregym shortlist wine`",
            command("shortlist wine"),
            script(ELIMINATION),
            "a script of `RFECV` around a forest of 50 trees",
        ),
        (
            "`featuregym shortlist wine --adaptive 3`",
            command("shortlist wine --adaptive 3"),
            script(ELIMINATION),
            "the same",
        ),
        ("`featuregym rules wine`", command("rules wine"), script(ELIMINATION), "the same"),
        ("`featuregym apply`", command("apply OUT wine"), *imports["sklearn, pandas"]),
        ("`featuregym ask`, every value unknown", seconds(COMMAND, "ask", folder), *imports["sklearn, pandas"]),
    ]:
        row(what, f"{ours:.2f}", f"{peer:.2f}, {name}", f"{ours / peer:.2f}")


def long_file(folder):
    rng, path = np.random.default_rng(0), f"{folder}/long.csv"
    table = pd.DataFrame(rng.normal(size=(1_000_000, 20)).round(4)).add_prefix("x")
    table.assign(site=rng.choice(list("abcd"), len(table)), label=rng.choice(["yes", "no"], len(table))).to_csv(
        path, index=False
    )
    header("Reading a clean CSV of 1,000,000 × 22", "Reader", "Seconds", "MB added at the peak")
    for reader in "pandas.read_csv", "featuregym.read_table":  # The best of five, since fresh memory varies in speed.
        runs = [subprocess.check_output([sys.executable, __file__, reader, path], text=True).split() for _ in range(5)]
        row(f"`{reader}`", *min(runs, key=lambda run: float(run[0])))


def read_once(reader, path):
    module, name = reader.split(".")
    function, before = getattr(sys.modules[module], name), high_water()
    took = timed(lambda: function(path), 0)[0]
    print(f"{took:.2f} {(high_water() - before) / 1024:.0f}")


def high_water():
    """Linux's own count, because `getrusage` starts from the parent's."""
    status = Path("/proc/self/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) if status.exists() else resource.getrusage(0).ru_maxrss


def environments():
    def rate(env, actions):
        env.reset(seed=0)
        return actions.size / min(timed(lambda: [env.step(each) for each in actions], 0)[0] for _ in range(4))

    header("Environments on Wine", "Environment", "ms an uncached step", "Cached steps a second, 8 in a sync vector")
    for env_id in [
        *(name for name in gymnasium.registry if name.startswith("featuregym/") and "Acquisition" not in name),
        "CartPole-v1",
    ]:
        env, cycle = gymnasium.make(env_id), np.arange(1100) % 4
        uncached = ""
        if env_id != "CartPole-v1":
            env.reset()
            env.step(12)
            uncached = f"{125 * timed(lambda env=env: [env.step(action) for action in range(8)], 0)[0]:.2f}"
        short = {} if env_id == "CartPole-v1" else {"max_features": 3}
        vector = gymnasium.make_vec(env_id, 8, vectorization_mode="sync", **short)
        row(env_id, uncached, f"{rate(vector, np.tile(cycle % env.action_space.n, (8, 1)).T):,.0f}")


if __name__ == "__main__" and sys.argv[1:]:
    read_once(*sys.argv[1:])
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        commands(scratch)
        long_file(scratch)
    environments()
