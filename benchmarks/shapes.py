"""Every estimator on tables of many shapes, beside a peer: one thread, and a process for each shape."""

import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from peers import as_numbers, by_lightgbm, by_mrmr, forest, forward_selection
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from timing import header, row, timed

import featuregym as fg
from featuregym.data.estimator import TableEncoder
from featuregym.data.sampling import stratified_sample, take_rows
from featuregym.evolution.metrics import SEARCH_ROWS

CAP = 5
PATIENCE = 20  # Seconds. A peer that takes longer is stopped, and its time so far gives a lower bound on our lead.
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
    "2,000 × 500": {"n_rows": 2000, "width": 500},
    "30,000 × 8, 15 classes": {"n_rows": 30_000, "width": 8, "n_classes": 15},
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


def boosted_shortlist(points, y):
    """Rank the columns by LightGBM's gain, and fit it again on the best."""
    kept = by_lightgbm(points, y, False, [CAP])[CAP]
    model = LGBMClassifier(n_jobs=1, verbose=-1).fit(points[:, kept], y)
    return lambda: model.predict_proba(points[:, kept])


def neighbourhood_components(X, y):
    """Learn a metric on the sample that EDML searches, and cluster every row under it."""
    points, rows = as_numbers(X)[1], stratified_sample(y, SEARCH_ROWS, np.random.default_rng(0))
    metric = NeighborhoodComponentsAnalysis(min(10, X.shape[1]), random_state=0).fit(points[rows], y[rows])
    KMeans(y.max() + 1, n_init=1, random_state=0).fit(metric.transform(points))


def measure(shape):
    warnings.simplefilter("ignore")
    small, bayes = make(60, 6, n_text=1), make_pipeline(TableEncoder(), GaussianNB())
    for estimator in fg.REDML(2), fg.UCSClassifier(), fg.FeatureClusterSelector(2), fg.AdaptiveClassifier():
        estimator.fit(*small)
    by_mrmr(*small, False, [2]), boosted_shortlist(*make(60, 6))
    X, y = make(**SHAPES[shape])
    k, width, times = y.max() + 1, X.shape[1], {}
    numbers = TableEncoder().fit_transform(X) if isinstance(X, pd.DataFrame) else X

    def fit(estimator):
        return timed(lambda: estimator.set_params(random_state=0).fit(X, y), 0.3)

    def once(job):
        return timed(job, 0.3)[0]

    seconds, shortlist = fit(fg.ShortlistClassifier(CAP))
    theirs, boosted = timed(lambda: boosted_shortlist(numbers, y), 0.3)
    times["Shortlist.fit"] = seconds, theirs
    times["Shortlist.predict"] = once(lambda: shortlist.predict_proba(X)), once(boosted)

    seconds, redml = fit(fg.REDML(CAP))
    times["REDML.fit"] = seconds, *timed(lambda: forward_k_means(X, y))
    columns = redml.get_support(indices=True)
    pick = FunctionTransformer(lambda X: columns_of(X, columns))
    pipeline = make_pipeline(pick, peer_encoder(pick.transform(X)), KMeans(k, random_state=0)).fit(X[:20_000])
    times["REDML.predict"] = once(lambda: redml.predict(X)), once(lambda: pipeline.predict(X))
    times["EDML.fit"] = fit(fg.EDML())[0], once(lambda: neighbourhood_components(X, y))

    trees = forest(random_state=0)
    growing, grown = timed(lambda: grow(trees, numbers, y), 0)
    voting = once(lambda: trees.predict(numbers))
    for name, estimator in ("UCS", fg.UCSClassifier()), ("Adaptive", fg.AdaptiveClassifier()):
        times[f"{name}.fit"] = fit(estimator)[0], growing, grown
        times[f"{name}.predict"] = once(lambda estimator=estimator: estimator.predict(X)), voting, grown
    if width <= 5000:
        theirs = once(lambda: by_mrmr(X, y, False, [CAP]))
        times["FeatureClusterSelector.fit"] = fit(fg.FeatureClusterSelector(min(CAP, width)))[0], theirs
    if len(y) <= 100_000:
        bayes = bayes if {"n_text", "missing"} & set(SHAPES[shape]) else GaussianNB()

        def cross_validate(some):
            return cross_val_score(bayes, columns_of(X, some), y).mean()

        theirs, best = timed(lambda: forward_selection(cross_validate, range(width), CAP, PATIENCE), 0)
        times["AgentSelector.fit"] = fit(fg.AgentSelector(bayes, CAP))[0], theirs, best is not None
    return times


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
    with ThreadPoolExecutor(2) as pool:
        outputs = pool.map(lambda shape: subprocess.check_output([sys.executable, __file__, shape]), SHAPES)
    results = dict(zip(SHAPES, map(json.loads, outputs), strict=True))
    for method in "fit", "predict":
        calls = [call for call in results["tiny, 30 × 4"] if call.endswith(method)]
        header(f"`{method}`: time, and the lead on the peer", "Shape", *(call.split(".")[0] for call in calls))
        for shape, times in results.items():
            row(shape, *(cell(*times.get(call, ())) for call in calls))
