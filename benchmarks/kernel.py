"""`score_metrics` beside scikit-learn and faiss: one thread, 10 restarts, every row."""

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits
from timing import header, row, timed

import featuregym as fg


def with_sklearn(points, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(points)


def with_faiss(points, k):
    model = faiss.Kmeans(points.shape[1], k, nredo=10, min_points_per_centroid=1, max_points_per_centroid=10**9)
    model.train(points)
    return model.assign(points)[1]


def peer_scores(cluster, X, y, diagonals):
    """Peers get only the active columns, in float32, and our quick F-measure."""
    k = len(np.unique(y))
    weighted = (np.ascontiguousarray(X[:, w > 0] * np.sqrt(w[w > 0]), np.float32) for w in diagonals)
    return [fg.f_measure(y, cluster(points, k)) for points in weighted]


def cases(rng):
    for name in "wine", "glass", "vehicle":
        X, y = fg.load_dataset(name)
        X = ((X - X.mean()) / X.std()).to_numpy()
        for active in 3, X.shape[1]:
            mask = rng.permuted(np.tile(np.arange(X.shape[1]) < active, (60, 1)), axis=1)
            yield name, active, X, y.factorize()[0], rng.uniform(0.1, 1, mask.shape) * mask
    for d in 3, 10, 50:
        X, y = make_classification(
            100_000,
            d,
            n_informative=min(d, 8),
            n_redundant=0,
            n_classes=4,
            n_clusters_per_class=1,
            random_state=0,
        )
        yield "100,000 rows", d, X, y, rng.uniform(0.1, 1, (4, d))


def compare(name, active, X, y, diagonals):
    fg.score_metrics(X[:500], y[:500], diagonals)
    ours, scores = timed(lambda: fg.score_metrics(X, y, diagonals, random_state=0), 1)
    many = np.tile(diagonals, (4, 1))
    one, two = (timed(lambda n=n: fg.score_metrics(X, y, many, random_state=0, n_jobs=n), 1)[0] for n in (1, 2))
    peers = [timed(lambda c=c: peer_scores(c, X, y, diagonals)) for c in (with_sklearn, with_faiss)]
    times = [f"{1000 * t / len(diagonals):.3f}" for t in (ours, peers[0][0], peers[1][0])]
    quality = " / ".join(f"{np.mean(s):.3f}" for s in (scores, peers[0][1], peers[1][1]))
    row(name, active, *times, f"**{min(t for t, _ in peers) / ours:.1f}x**", quality, f"{one / two:.2f}x")


if __name__ == "__main__":
    columns = "Table", "Active", "Ours", "scikit-learn", "faiss", "Lead", "Mean F, same order", "Two threads"
    header("Milliseconds to score one metric", *columns)
    with threadpool_limits(1):
        for case in cases(np.random.default_rng(0)):
            compare(*case)
