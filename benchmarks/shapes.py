"""Every estimator on shapes that nothing was tuned to, beside a peer: one thread, and a process for each shape."""

import json
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from peers import forest, forward_selection
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from timing import header, row, timed

import featuregym as fg
from featuregym.data.estimator import TableEncoder
from featuregym.data.sampling import stratified_sample, take_rows
from featuregym.evolution.metrics import SEARCH_ROWS

CAP = 5
PATIENCE = 30  # Seconds. A peer that takes longer is stopped, and its time so far gives a lower bound on our lead.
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


def forward_k_means(X, y):
    """Search the sample that REDML searches and, as it does, finish on every row. Return whether time allowed."""
    rows, k = stratified_sample(y, SEARCH_ROWS, np.random.default_rng(0)), y.max() + 1
    encoder = TableEncoder().fit(take_rows(X, rows))
    points = encoder.transform(take_rows(X, rows))

    def cluster(some):
        return KMeans(k, n_init=10, random_state=0).fit(points[:, encoder.encoder_.coordinates(some)[0]])

    best = forward_selection(
        lambda some: adjusted_rand_score(y[rows], cluster(some).labels_), range(X.shape[1]), CAP, PATIENCE
    )
    if best is not None and len(rows) < len(y):
        whole = encoder.encoder_.encode(encoder.schema_.values(X, sorted(best)), sorted(best))
        KMeans(k, init=cluster(sorted(best)).cluster_centers_, n_init=1).fit(whole)
    return best is not None


def grow(trees, X, y):
    """Add trees until there are 100. Return whether time allowed."""
    stop, step = perf_counter() + PATIENCE, 100 if len(y) < 50_000 else 1
    for size in range(step, 101, step):
        if perf_counter() > stop:
            return False
        trees.set_params(n_estimators=size, warm_start=True).fit(X, y)
    return True


def columns_of(X, columns):
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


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

    times["REDML.fit"] = fit, *timed(lambda: forward_k_means(X, y))
    k_means, some = KMeans(k, n_init=10, random_state=0), slice(20_000)
    columns = redml.get_support(indices=True)
    pick = FunctionTransformer(lambda X: columns_of(X, columns))
    steps = make_pipeline(pick, peer_encoder(pick.transform(X)))
    pipeline = make_pipeline(steps, k_means).fit(X[some])
    times["REDML.transform"] = timed(lambda: redml.transform(X))[0], timed(lambda: steps.transform(X))[0]
    times["REDML.predict"] = timed(lambda: redml.predict(X))[0], timed(lambda: pipeline.predict(X))[0]

    trees, numbers = forest(random_state=0), TableEncoder().fit_transform(X) if isinstance(X, pd.DataFrame) else X
    seconds, grown = timed(lambda: grow(trees, numbers, y), 0)
    times["UCS.fit"] = ucs_fit, seconds, grown
    times["UCS.predict"] = timed(lambda: ucs.predict(X))[0], timed(lambda: trees.predict(numbers))[0], grown
    if width <= 5000:
        times["FeatureClusterSelector.fit"] = (
            timed(lambda: fg.FeatureClusterSelector(min(CAP, width), random_state=0).fit(X, y), 0)[0],
            None,
        )
    if len(y) <= 100_000:
        bayes = make_pipeline(*[TableEncoder()] * bool({"n_text", "missing"} & set(SHAPES[shape])), GaussianNB())
        seconds = timed(lambda: fg.AgentSelector(bayes, CAP, random_state=0).fit(X, y), 0)[0]

        def cross_validate(some):
            return cross_val_score(bayes, columns_of(X, some), y).mean()

        theirs, best = timed(lambda: forward_selection(cross_validate, range(width), CAP, PATIENCE), 0)
        times["AgentSelector.fit"] = seconds, theirs, best is not None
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


def cell(ours=None, peer=None, finished=True):
    if ours is None:
        return ""
    text = f"{ours:.2f} s" if ours > 0.2 else f"{1000 * ours:.2g} ms" if ours < 0.01 else f"{1000 * ours:.0f} ms"
    return text + (f" (**{'' if finished else '>'}{peer / ours:,.{int(peer < 10 * ours)}f}x**)" if peer else "")


if __name__ == "__main__" and sys.argv[1:]:
    with threadpool_limits(1):
        print(json.dumps(measure(sys.argv[1])))
elif __name__ == "__main__":
    results = {shape: json.loads(subprocess.check_output([sys.executable, __file__, shape])) for shape in SHAPES}
    calls = list(results["tiny, 30 × 4"][0])
    header("Time, and the lead on the peer", "Shape", *calls, "Peak MB (added by fitting)", "Kept that are planted")
    for shape, (times, *rest) in results.items():
        row(shape, *(cell(*times.get(call, ())) for call in calls), *rest)
