"""How each estimator's time and memory grow with the table, and how well it keeps a time limit. One thread each."""

import tracemalloc
import warnings
from time import perf_counter

from joblib import Parallel, delayed
from shapes import make
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits
from timing import header, row

import featuregym as fg

ESTIMATORS = [
    fg.ShortlistClassifier(5),
    fg.AdaptiveClassifier(),
    fg.REDML(5),
    fg.EDML(),
    fg.FeatureClusterSelector(5),
    fg.UCSClassifier(),
    fg.AgentSelector(GaussianNB(), 5),
]
GROWTHS = {
    "Rows, 300 to 3,000": ((300, 20), (3000, 20)),
    "Rows, 30,000 to 300,000": ((30_000, 20), (300_000, 20)),
    "Columns, 20 to 200": ((500, 20), (500, 200)),
    "Columns, 200 to 2,000": ((500, 200), (500, 2000)),
}
LIMIT = 2
HARD_SHAPES = {
    "5,000 × 100, 200 classes": {"width": 100, "n_classes": 200},
    "10,000 × 50, 1,000 classes": {"n_rows": 10_000, "n_classes": 1000},
    "1,000,000 × 50, 20 classes": {"n_rows": 1_000_000, "n_classes": 20},
    "300 × 5,000": {"n_rows": 300, "width": 5000},
}


def seconds(estimator, X, y):
    start = perf_counter()
    clone(estimator).set_params(random_state=0).fit(X, y)
    return perf_counter() - start


def peak(estimator, X, y):
    """Count what NumPy and the kernels allocate. LightGBM's own memory is not seen."""
    tracemalloc.start()
    seconds(estimator, X, y)
    found = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found


def measure(estimator):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        seconds(estimator, *make(100, 8))
        growths = []
        for shapes in GROWTHS.values():
            small, large = (
                (seconds(estimator, *table), peak(estimator, *table)) for table in (make(*each) for each in shapes)
            )
            growths.append(f"{large[0] / small[0]:.1f}x, {large[1] / small[1]:.1f}x")
        limited = clone(estimator).set_params(max_time=LIMIT)
        return growths, [f"{seconds(limited, *make(**shape)):.1f}" for shape in HARD_SHAPES.values()]


if __name__ == "__main__":
    results = Parallel(-1)(map(delayed(measure), ESTIMATORS))
    for part, (title, columns) in enumerate(
        {"Growth of time, and of memory": GROWTHS, f"Seconds with `max_time={LIMIT}`": HARD_SHAPES}.items()
    ):
        header(title, "", *columns)
        for estimator, found in zip(ESTIMATORS, results, strict=True):
            row(f"`{type(estimator).__name__}`", *found[part])
