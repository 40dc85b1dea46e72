"""UCS beside XCSF and scikit-eLCS, and the VI matrix beside npeet: one thread, the same population and iterations."""

from itertools import combinations

import numpy as np
import xcsf
from npeet_plus import centropy
from skeLCS import eLCS
from threadpoolctl import threadpool_limits
from timing import header, row, timed

import featuregym as fg
from featuregym.data.table import Table
from featuregym.experiments.feature_clustering_paper import AS_IN_ELCS
from featuregym.lcs.clusters.dissimilarity import variation_of_information

N_ITERATIONS = 20_000
ELCS_ITERATIONS = 10_000  # It needs many minutes for more, so we are timed at this length too.


def cases():
    for name, size, p_spec, nu in ("wine", 1000, 0.6, 10), ("sonar", 5000, 0.6, 10), ("mushroom", 1000, 0.5, 5):
        X, y = fg.load_dataset(name)
        X = X.apply(lambda column: column if column.dtype.kind == "f" else column.factorize()[0])
        yield name, X.to_numpy(float), y.factorize()[0], size, p_spec, nu
    X = np.random.default_rng(0).integers(2, size=(5000, 20))
    yield "20-bit multiplexer", X.astype(float), X[np.arange(5000), 4 + X[:, :4] @ [8, 4, 2, 1]], 2000, 0.5, 10


def fit_xcsf(X, y, size):
    model = xcsf.XCS(
        x_dim=X.shape[1],
        y_dim=int(y.max()) + 1,
        n_actions=1,
        omp_num_threads=1,
        random_state=0,
        pop_init=False,
        pop_size=size,
        max_trials=N_ITERATIONS,
        perf_trials=N_ITERATIONS,
        condition={"type": "hyperrectangle_csr", "args": {"min": 0.0, "max": 1.0, "spread_min": 0.5}},
        prediction={"type": "constant"},
    )
    model.fit(X, np.eye(y.max() + 1)[y], shuffle=True, verbose=False)
    return model


def compare(name, X, y, size, p_spec, nu):
    def ours(n_iterations):
        return fg.UCSClassifier(size, n_iterations, p_spec=p_spec, nu=nu, random_state=0, **AS_IN_ELCS).fit(X, y)

    unit = np.ascontiguousarray((X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-9))
    ours(100).predict(X)
    (fit, model), short_fit = timed(lambda: ours(N_ITERATIONS)), timed(lambda: ours(ELCS_ITERATIONS))[0]
    xcsf_fit, peer = timed(lambda: fit_xcsf(unit, y, size))
    elcs = eLCS(learning_iterations=ELCS_ITERATIONS, N=size, p_spec=p_spec, nu=nu, theta_sel=0.3, random_state=0)
    elcs_fit = timed(lambda: elcs.fit(X, y))[0]
    rows = np.arange(5000) % len(X)
    new, new_unit = X[rows], unit[rows]
    predict, xcsf_predict = timed(lambda: model.predict(new))[0], timed(lambda: peer.predict(new_unit))[0]
    leads = (f"**{lead:,.0f}x**" for lead in (xcsf_fit / fit, elcs_fit / short_fit, xcsf_predict / predict))
    row(name, size, f"{N_ITERATIONS / fit:,.0f}", f"{len(rows) / predict:,.0f}", *leads)


def compare_vi(name):
    X, _ = fg.load_dataset(name)
    columns = X.to_numpy().T[:, :, None]
    ours = timed(lambda: variation_of_information(Table.unlabelled(X), np.random.default_rng(0), 1), 2)[0]
    theirs = timed(lambda: [centropy(a, b) + centropy(b, a) for a, b in combinations(columns, 2)])[0]
    row(name, f"{1000 * ours:.2f}", f"{1000 * theirs:,.0f}", f"**{theirs / ours:,.0f}x**")


if __name__ == "__main__":
    with threadpool_limits(1):
        leads = "Fit: lead on XCSF", "Fit: lead on eLCS", "Predict: lead on XCSF"
        header("UCS, whole calls of fit and predict", "Table", "Population", "Iterations/s", "Rows/s", *leads)
        for case in cases():
            compare(*case)
        header("Milliseconds for the VI matrix", "Table", "Ours", "npeet", "Lead")
        for name in "sonar", "vehicle":
            compare_vi(name)
