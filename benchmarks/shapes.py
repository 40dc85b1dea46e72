"""Every estimator on shapes that nothing was tuned to, beside a peer: one thread, and a process for each shape."""

import json
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from timing import header, row, timed

import featuregym as fg
from featuregym.data.estimator import TableEncoder

CAP = 5
SHAPES = {
    "tiny, 30 × 4": {"n_rows": 30, "width": 4},
    "100,000 × 50": {"n_rows": 100_000},
    "1,000,000 × 50": {"n_rows": 1_000_000},
    "200 × 2,000": {"n_rows": 200, "width": 2000},
    "200 × 20,000": {"n_rows": 200, "width": 20_000},
    "100 classes": {"n_classes": 100},
    "mostly text": {"n_text": 40},
    "30% missing": {"missing": 0.3},
    "a 1% class": {"rare": 0.01},
}


def make(n_rows=5000, width=50, n_classes=3, n_text=0, missing=0.0, rare=0.0):
    """The last five columns carry the signal."""
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < rare).astype(int) if rare else np.arange(n_rows) % n_classes
    X, planted = rng.standard_normal((n_rows, width)), min(CAP, width)
    X[:, -planted:] += 1.5 * rng.normal(size=(n_classes, planted))[y]
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    if n_text:
        X = pd.DataFrame(X).add_prefix("c")
        X = X.assign(**{name: "v" + X[name].round().astype(str) for name in X.columns[-n_text:]})
    return X, y


def per_call(call, n_calls):
    """A peer that would take hours is timed on one of its calls, and multiplied."""
    return timed(call, 0.1)[0] * n_calls


def measure(shape):
    warnings.simplefilter("ignore")
    small = make(60, 6)
    for estimator in fg.REDML(2), fg.UCSClassifier(), fg.FeatureClusterSelector(2):
        estimator.fit(*small)
    X, y = make(**SHAPES[shape])
    k, width, times = y.max() + 1, X.shape[1], {}
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    fit, redml = timed(lambda: fg.REDML(CAP, random_state=0).fit(X, y))
    ucs_fit, ucs = timed(lambda: fg.UCSClassifier(random_state=0).fit(X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = f"{peak / 1024:,.0f} ({(peak - before) / 1024:+,.0f})"

    # Peers get numbers with no gaps, and at most 20,000 rows where their time is linear in the rows.
    some = slice(20_000)
    scale_up, dense = len(y) / len(y[some]), TableEncoder().fit_transform(X[some])
    three = X.iloc[:, -3:] if isinstance(X, pd.DataFrame) else X[:, -3:]
    n_sets, few = sum(range(max(width - CAP, 0) + 1, width + 1)), TableEncoder().fit_transform(three[some])
    k_means = KMeans(k, n_init=10, random_state=0)
    times["REDML.fit"] = fit, per_call(lambda: k_means.fit(few), n_sets * scale_up)
    columns = redml.get_support(indices=True)
    pick = FunctionTransformer(lambda X: X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns])
    steps = make_pipeline(pick, peer_encoder(pick.transform(X)))
    pipeline = make_pipeline(steps, k_means).fit(X[some])
    times["REDML.transform"] = timed(lambda: redml.transform(X))[0], timed(lambda: steps.transform(X))[0]
    times["REDML.predict"] = timed(lambda: redml.predict(X))[0], timed(lambda: pipeline.predict(X))[0]

    forest = RandomForestClassifier(10, random_state=0)
    times["UCS.fit"] = ucs_fit, per_call(lambda: forest.fit(dense, y[some]), 10 * scale_up)
    times["UCS.predict"] = timed(lambda: ucs.predict(X))[0], per_call(lambda: forest.predict(dense), 10 * scale_up)
    if width <= 5000:
        times["FeatureClusterSelector.fit"] = (
            timed(lambda: fg.FeatureClusterSelector(min(CAP, width), random_state=0).fit(X, y), 0)[0],
            None,
        )
    if len(y) <= 100_000:
        bayes = make_pipeline(*[TableEncoder()] * bool({"n_text", "missing"} & set(SHAPES[shape])), GaussianNB())
        seconds = timed(lambda: fg.AgentSelector(bayes, CAP, random_state=0).fit(X, y), 0)[0]
        times["AgentSelector.fit"] = seconds, per_call(lambda: cross_val_score(bayes, three, y), n_sets)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "m.fgm")
        times["save"] = timed(lambda: fg.save(ucs, path, overwrite=True), 0.1)[0], None
        times["load"] = timed(lambda: fg.load(path), 0.1)[0], None
    planted = int(redml.get_support()[-CAP:].sum())
    return times, memory, f"{planted} of {redml.get_support().sum()}"


def peer_encoder(kept):
    numbers = make_pipeline(*[SimpleImputer()] * bool(pd.isna(kept).any(axis=None)), StandardScaler())
    if not isinstance(kept, pd.DataFrame):
        return numbers
    text = OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number")
    return make_column_transformer(text, remainder=numbers)


def cell(ours=None, peer=None):
    if ours is None:
        return ""
    text = f"{ours:.2f} s" if ours > 0.2 else f"{1000 * ours:.2g} ms" if ours < 0.01 else f"{1000 * ours:.0f} ms"
    return text + (f" (**{peer / ours:,.{int(peer < 10 * ours)}f}x**)" if peer else "")


if __name__ == "__main__" and sys.argv[1:]:
    with threadpool_limits(1):
        print(json.dumps(measure(sys.argv[1])))
elif __name__ == "__main__":
    results = {shape: json.loads(subprocess.check_output([sys.executable, __file__, shape])) for shape in SHAPES}
    calls = list(results["tiny, 30 × 4"][0])
    header("Time, and the lead on the peer", "Shape", *calls, "Peak MB (added by fitting)", "Kept that are planted")
    for shape, (times, *rest) in results.items():
        row(shape, *(cell(*times.get(call, ())) for call in calls), *rest)
