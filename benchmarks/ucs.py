"""UCS beside XCSF and scikit-eLCS, and the VI matrix beside npeet: one thread, the same population and iterations."""

import sys
from itertools import combinations

import numpy as np
import xcsf
from npeet_plus import centropy
from skeLCS import eLCS
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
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

    def guided():
        return fg.UCSClassifier(size, N_ITERATIONS, random_state=0).fit(X, y)

    unit = np.ascontiguousarray((X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-9))
    X, X_test, unit, unit_test, y, y_test = train_test_split(X, unit, y, test_size=0.2, random_state=0, stratify=y)
    ours(N_ITERATIONS).predict(X), guided()  # Loads the kernels.
    (fit, model), (default_fit, default) = timed(lambda: ours(N_ITERATIONS)), timed(guided)
    xcsf_fit, peer = timed(lambda: fit_xcsf(unit, y, size))
    elcs_lead = np.nan
    if "quick" not in sys.argv:
        elcs = eLCS(learning_iterations=ELCS_ITERATIONS, N=size, p_spec=p_spec, nu=nu, theta_sel=0.3, random_state=0)
        elcs_lead = timed(lambda: elcs.fit(X, y))[0] / timed(lambda: ours(ELCS_ITERATIONS))[0]
    rows = np.arange(5000) % len(X)
    new, new_unit = X[rows], unit[rows]
    predict, xcsf_predict = timed(lambda: model.predict(new))[0], timed(lambda: peer.predict(new_unit))[0]
    leads = (
        f"**{lead:,.0f}x**" for lead in (xcsf_fit / default_fit, xcsf_fit / fit, elcs_lead, xcsf_predict / predict)
    )
    guesses = default.predict(X_test), model.predict(X_test), peer.predict(unit_test).argmax(axis=1)
    scores = " / ".join(f"{balanced_accuracy_score(y_test, each):.3f}" for each in guesses)
    row(name, size, *(f"{1000 * each:,.0f}" for each in (default_fit, fit, xcsf_fit)), *leads, scores)


def compare_vi(name):
    X, _ = fg.load_dataset(name)
    columns = X.to_numpy().T[:, :, None]
    ours = timed(lambda: variation_of_information(Table.unlabelled(X), np.random.default_rng(0), 1), 2)[0]
    theirs = timed(lambda: [centropy(a, b) + centropy(b, a) for a, b in combinations(columns, 2)])[0]
    row(name, f"{1000 * ours:.2f}", f"{1000 * theirs:,.0f}", f"**{theirs / ours:,.0f}x**")


if __name__ == "__main__":
    with threadpool_limits(1):
        leads = "Default on XCSF", "Paper's on XCSF", "on eLCS", "Predict on XCSF"
        times = "Default, ms", "Paper's", "XCSF"
        header("Whole calls of fit and predict", "Table", "Population", *times, *leads, "Held out, in that order")
        for case in cases():
            compare(*case)
        header("Milliseconds for the VI matrix", "Table", "Ours", "npeet", "Lead")
        for name in "sonar", "vehicle":
            compare_vi(name)
