"""What people use today, with the care that our own methods get."""

from time import perf_counter

from sklearn.ensemble import RandomForestClassifier


def forest(n_estimators=100, **settings):
    return RandomForestClassifier(n_estimators, min_samples_leaf=2, class_weight="balanced", **settings)


def forward_selection(score, candidates, size, seconds=float("inf")):
    """Return the best set on the greedy path to `size` columns, or None if it takes more than `seconds`."""
    stop, chosen, path = perf_counter() + seconds, [], []
    for _ in range(min(size, len(candidates))):
        tried = []
        for j in candidates:
            if perf_counter() > stop:
                return None
            if j not in chosen:
                tried.append((score([*chosen, j]), [*chosen, j]))
        path.append(max(tried))
        chosen = path[-1][1]
    return max(path)[1]


def with_noise(X, n_columns, rng):
    """Add shuffled copies of a table's own columns, and mix them in."""
    sources = rng.integers(X.shape[1], size=n_columns)
    noise = {f"noise {i}": rng.permutation(X.iloc[:, j].to_numpy()) for i, j in enumerate(sources)}
    return X.assign(**noise).iloc[:, rng.permutation(X.shape[1] + n_columns)]
