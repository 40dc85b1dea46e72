"""Do the learning agents earn their keep? None of these tables played a part in training."""

import sys
import tracemalloc
import warnings
from time import perf_counter, process_time

import gymnasium
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from mlxtend.feature_selection import SequentialFeatureSelector as MlxtendSelector
from peers import forest, forward_selection, keel_tables
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits
from timing import header, row, timed

import featuregym as fg
from featuregym.agents.training.tasks import TEST_SEEDS
from featuregym.data.estimator import TableEncoder
from featuregym.experiments.statistics import margin

ENV = "featuregym/ElementInsertion-v0"
TABLES = {
    "sonar": fg.load_dataset("sonar"),
    "breast cancer": load_breast_cancer(return_X_y=True, as_frame=True),
    "digits": load_digits(return_X_y=True, as_frame=True),
}
LONG_TABLES = "letter", "magic", "penbased", "ring", "texture"


def refit(points, y, seed):
    return adjusted_rand_score(y, KMeans(y.nunique(), n_init=10, random_state=seed).fit_predict(points))


def interval(values, sign=""):
    return f"{np.mean(values):{sign}.3f} ± {margin(values):.3f}"


def contest(name, X, y, seed):
    env = gymnasium.make(ENV, X=X, y=y, objective="ari", max_features=6, random_state=seed).unwrapped
    columns = {column: TableEncoder().fit_transform(X[[column]]) for column in X}
    fg.solve(env, "ppo", 30, 0)  # Loads the kernels and torch.
    result, budget, spent = {"table": name}, None, env.n_evaluations
    for agent in "greedy", "random", "tabular", "dqn", "stepwise", "ppo", "learned", "linear":
        env.forget()
        start = process_time()
        front = fg.solve(env, agent, budget, random_state=seed)
        result[f"{agent} CPU"] = process_time() - start
        budget = budget or (env.n_evaluations - spent) // 2
        weighted = (
            [columns[f] * w**0.5 for f, w in zip(*each, strict=True)]
            for each in zip(front.features, front.weights, strict=True)
        )
        result[agent] = np.mean([refit(np.hstack(points), y, seed) for points in weighted])
    return result


def at_half_the_budget():
    cases = [(name, *table, seed) for name, table in TABLES.items() for seed in range(5)]
    cases += [("40 generated", *fg.make_table(30, TEST_SEEDS + seed), seed) for seed in range(40)]
    runs = pd.DataFrame(Parallel(-1)(delayed(contest)(*case) for case in cases)).set_index("table")
    cpu = runs.filter(like=" CPU")
    runs = runs.drop(columns=list(cpu))
    header(
        "Refitted ARI over 1 to 6 features; all but greedy get half its evaluations",
        "Table",
        *runs,
        "linear − stepwise",
    )
    for name, part in [*runs.groupby("table", sort=False), ("the three real", runs.loc[list(TABLES)])]:
        row(name, *part.mean(), interval(part.linear - part.stepwise, "+"))
    for name, part in ("the three real", cpu.loc[list(TABLES)]), ("generated", cpu.loc["40 generated"]):
        row(f"CPU seconds, {name}", *part.mean(), "")


def forward_k_means(X, y, cap):
    warnings.simplefilter("ignore")  # One column may have fewer values than there are classes.
    points = scale(X)
    return points[:, forward_selection(lambda some: refit(points[:, some], y, 99), points.std(0).nonzero()[0], cap)]


def redml_against_forward_selection():
    header(
        "Default REDML beside forward selection around KMeans",
        "Table",
        "At most",
        "REDML",
        "Forward",
        "Share of its time",
    )
    fg.REDML(2).fit(*TABLES["sonar"])
    scores = []
    for name, (X, y) in TABLES.items():
        for cap in 3, 5:
            theirs, points = timed(lambda X=X, y=y, cap=cap: forward_k_means(X, y, cap), 0)
            start = perf_counter()
            models = [fg.REDML(cap, random_state=seed).fit(X, y) for seed in range(5)]
            ours = (perf_counter() - start) / 5
            scores.append(
                np.mean([(refit(m.transform(X), y, s), refit(points, y, s)) for s, m in enumerate(models)], 0)
            )
            row(name, cap, *scores[-1], f"{ours / theirs:.2f}")
    row("**Mean**", "", *np.mean(scores, axis=0), "")


def select_in_fold(name, estimator, X, y, train, test):
    warnings.simplefilter("ignore")  # The peers try constant columns, which upsets naive Bayes.
    X, y, width = scale(X), y.factorize()[0], X.shape[1]
    selectors = {
        "AgentSelector": fg.AgentSelector(estimator, 5, tolerance=0, random_state=0),
        "scikit-learn": SequentialFeatureSelector(estimator, n_features_to_select=5),
        "mlxtend": MlxtendSelector(estimator, k_features=5),
    }
    scores, cpu = {}, []
    for who, selector in selectors.items():
        start = process_time()
        seen = selector.fit(X[train], y[train]).transform(X[train])
        cpu.append(process_time() - start)
        scores[who] = estimator.fit(seen, y[train]).score(selector.transform(X[test]), y[test])
    fits = selectors["AgentSelector"].n_evaluations_ / sum(range(width - 4, width + 1))
    return {
        "table": name,
        **scores,
        "Share of their fits": fits,
        "Share of the faster's CPU time": cpu[0] / min(cpu[1:]),
    }


def against_sequential_selectors():
    jobs = (
        delayed(select_in_fold)(name, estimator, X, y, *split)
        for name, (X, y) in TABLES.items()
        for estimator in (KNeighborsClassifier(), GaussianNB(var_smoothing=1e-2))
        for split in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    )
    means = pd.DataFrame(Parallel(-1)(jobs)).groupby("table", sort=False).mean()
    header("Held-out accuracy with 5 features: nearest neighbours and naive Bayes, 5 folds", "Table", *means)
    for name, values in [*means.iterrows(), ("**Mean**", means.mean())]:
        row(name, *values)


def race_on_long_table(X, y):
    X, Z, y, z = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    trees, found = forest(10, random_state=0), []
    fg.AgentSelector(trees, 1).fit(X[:200], y[:200])  # Loads the kernels.
    for selector in (
        fg.AgentSelector(trees, 5, tolerance=0, random_state=0),
        SequentialFeatureSelector(trees, n_features_to_select=5),
    ):
        start = process_time()
        kept = selector.fit(X, y).get_support()
        found += [process_time() - start, trees.fit(X.loc[:, kept], y).score(Z.loc[:, kept], z)]
    return found


def racing():
    tables = {name: each for name, each in keel_tables(most_rows=20_000).items() if name in LONG_TABLES}
    header(
        "A forest of 10 trees, 5 features",
        "Table",
        "Rows × columns",
        "AgentSelector",
        "Forward",
        "CPU seconds",
        "Forward's",
        "Share",
    )
    for (name, (X, _)), (ours, score, theirs, their_score) in zip(
        tables.items(), Parallel(-1)(delayed(race_on_long_table)(*each) for each in tables.values()), strict=True
    ):
        row(
            name,
            f"{len(X):,} × {X.shape[1]}",
            score,
            their_score,
            f"{ours:.1f}",
            f"{theirs:.1f}",
            f"{ours / theirs:.2f}",
        )


def step_rates():
    def play(env, actions):
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    header("Steps through gymnasium.make", "What", "Ours", "Peer", "Ratio")
    env, cartpole = gymnasium.make(ENV), gymnasium.make("CartPole-v1")
    ours = timed(lambda: play(env, list(range(10)) * 1000))[0]
    theirs = timed(lambda: play(cartpole, [0, 1] * 5000))[0]
    row("Cached steps a second, beside CartPole", f"{1e4 / ours:,.0f}", f"{1e4 / theirs:,.0f}", f"{theirs / ours:.2f}x")

    (X, _), order = fg.load_dataset("wine"), np.random.default_rng(0).permutation(13)[:10]
    fresh, points = [gymnasium.make(ENV) for _ in range(5)], scale(X)
    ours = min(timed(lambda each=each: play(each, order), 0)[0] for each in fresh)
    masked = [points[:, order[:n]] * w[order[:n]] ** 0.5 for n in range(1, 11) for w in env.unwrapped.population]
    theirs = timed(lambda: [KMeans(3, n_init=10).fit(each) for each in masked])[0]
    row("Milliseconds an uncached step, beside scikit-learn", 100 * ours, 100 * theirs, f"{theirs / ours:.0f}x")

    actions = np.random.default_rng(0).integers(13, size=200_000)
    tracemalloc.start()
    held = [(play(env, np.roll(actions, i)), tracemalloc.get_traced_memory()[0] / 1e6)[1] for i in range(5)]
    tracemalloc.stop()
    row("MB held after each 200,000 steps", " ".join(f"{each:.1f}" for each in held), "", "")


PARTS = (
    at_half_the_budget,
    redml_against_forward_selection,
    against_sequential_selectors,
    racing,
    step_rates,
)

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in PARTS:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
