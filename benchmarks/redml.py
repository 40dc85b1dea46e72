"""What `REDML` reaches on the paper's tables, checked by scikit-learn's own k-means."""

import sys
from time import perf_counter

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from timing import header, row

import featuregym as fg


def refit(points, y, seed):
    return KMeans(y.nunique(), n_init=10, random_state=seed).fit_predict(points)


def measure(name, X, y, n_seeds, **settings):
    runs = []
    for seed in range(n_seeds):
        start = perf_counter()
        model = fg.REDML(random_state=seed, **settings).fit(X, y)
        seconds = perf_counter() - start
        own, independent = (
            fg.f_measure(y, model.predict(X)),
            fg.f_measure(y, refit(model.transform(X), y, seed)),
        )
        runs.append((model.get_support().sum(), independent, own, abs(own - independent), seconds))
    size, independent, own, gap, seconds = np.array(runs).T
    row(
        name,
        settings.get("max_features", "default"),
        f"{size.mean():.1f}",
        independent.mean(),
        own.mean(),
        gap.max(),
        np.median(seconds),
    )


if __name__ == "__main__":
    agent = {"agent": sys.argv[1]} if sys.argv[1:] else {}
    header(
        "REDML by plain F, 5 seeds",
        "Table",
        "At most",
        "Kept",
        "F, refitted",
        "Own F",
        "Widest gap",
        "Seconds",
    )
    with threadpool_limits(1):
        for name, cap in ("wine", 3), ("wine", 5), ("glass", 3), ("vehicle", 2):
            measure(name, *fg.load_dataset(name), 5, max_features=cap, objective="f_measure", tolerance=0, **agent)
        measure("cube (30 seeds)", *fg.load_dataset("cube"), 30, **agent)
