"""A predictor on a few columns: a linear model and boosted trees, blended and calibrated on inner folds."""

import warnings
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import ThreadpoolController

from featuregym._base.errors import opening
from featuregym._base.monitor import Monitor
from featuregym.data.folds import Split, shuffled_splits
from featuregym.data.sampling import draw_seed, stratified_sample
from featuregym.data.table import Table
from featuregym.kernels.threads import thread_map
from featuregym.selection.inputs import Inputs

MOST_ROWS = 100_000
_N_FOLDS, _ROWS_FOR_ONE_FOLD = 3, 6000
_PENALTIES = (10.0, 1.0, 0.05)
_MOST_TREES, _MOST_ROUNDS, _LEAST_ROUNDS, _PATIENCE = 1500, 400, 30, 8
_LEAST_GAIN, _BOOSTING_TIME = 0.002, 0.65
_LOGITS_A_SECOND, _LEAST_ROWS = 600_000, 2000  # Rows × classes that a whole fit gets through, under a time limit.
_STEP_LOGITS_A_SECOND = 2e7
_ABSENT = -12.0  # The logit of a class that a fold never saw.
_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Predictor:
    """Predicts logits, or a standardised number, by a `blend` of a linear model and of sets of trees.

    Attributes
    ----------
    linear : ndarray of shape (n_inputs + 1, n_outputs)
        Coefficients, and last the intercepts.
    trees : list of str
        LightGBM's text of each set of trees: one of each kind from each inner fold.
    blend : ndarray
        The weight of the linear model, and then of each set of trees.
    scale : ndarray
        For a number, its mean, its standard deviation, and the least to predict: 0 if none was negative.
        For classes, their shares of the training rows.
    """

    inputs: Inputs
    linear: np.ndarray
    trees: list[str]
    blend: np.ndarray
    scale: np.ndarray

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_boosters"}

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes), or numbers."""
        raw = np.concatenate([self._raw(values[i : i + _ROWS_AT_ONCE]) for i in range(0, len(values), _ROWS_AT_ONCE)])
        return (
            softmax(raw, axis=1)
            if raw.shape[1] > 1
            else np.maximum(self.scale[0] + self.scale[1] * raw[:, 0], self.scale[2])
        )

    def _raw(self, values: np.ndarray) -> np.ndarray:
        points = self.inputs.of(values)
        raw = self.blend[0] * _linear_outputs(self.linear, points)
        raw += (1 - self.blend.sum()) * _baseline(self.scale, raw.shape[1])
        for weight, booster in zip(self.blend[1:], self._boosters, strict=True):
            raw += weight * _tree_outputs(booster, points, raw.shape[1])
        return raw

    @cached_property
    def _boosters(self) -> list[Any]:
        from lightgbm import Booster

        with opening("The model", "LightGBM's trees"):
            return [Booster(model_str=text) for text in self.trees]


def fit_predictor(
    table: Table,
    rng: np.random.Generator,
    monitor: Monitor,
    n_threads: int = 1,
    most_rows: int = MOST_ROWS,
    is_brief: bool = False,
) -> Predictor:
    """Fit on all of a table's columns. If it `is_brief`, it tries one penalty, and one kind of trees a fold."""
    n_logits = 1 if table.target is not None else table.n_classes
    affordable = max(monitor.seconds_left * _LOGITS_A_SECOND / (n_logits + 10), _LEAST_ROWS)
    if affordable < min(most_rows, table.n_rows):
        monitor.ran_out.set()
    table, weights = _at_most_rows(table, int(min(most_rows, affordable)), rng)
    if table.target is None:
        y, n_outputs, scale = (
            table.labels,
            table.n_classes,
            np.bincount(table.labels, weights, table.n_classes) / weights.sum(),
        )
    else:
        unit = np.abs(table.target).max()
        mean = np.average(table.target / unit, weights=weights)
        spread = np.sqrt(np.average((table.target / unit - mean) ** 2, weights=weights)) or 1.0
        y, n_outputs, scale = (
            (table.target / unit - mean) / spread,
            1,
            unit * np.array([mean, spread, 0 if table.target.min() >= 0 else -np.inf]),
        )
    is_long = table.n_rows > _ROWS_FOR_ONE_FOLD
    splits = shuffled_splits(table.labels, 6 if is_long else _N_FOLDS, rng, table.units)
    inputs, points = Inputs.fit(table, y, n_outputs, weights, splits)
    is_long |= _N_FOLDS * table.n_rows * n_outputs > max(monitor.seconds_left, 0.1) * _LOGITS_A_SECOND
    splits = [split for split in splits[: 1 if is_long else None] if len(np.unique(y[split[0]])) > 1]

    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        if not splits:
            return Predictor(
                inputs, _fit_linear(points, y, weights, n_outputs, [1.0], monitor)[0], [], np.ones(1), scale
            )
        # Random cuts smooth a small table's steps, and exact ones find its thresholds.
        kinds = [False, True] if len(splits[0][0]) < _ROWS_FOR_ONE_FOLD else [False]
        penalties = _PENALTIES[1:2] if is_brief else _PENALTIES
        # Under a time limit each fold has a deadline of its own, and some time is left to blend.
        clocks = [monitor.within(_BOOSTING_TIME * (i + 1) / len(splits)) for i in range(len(splits))]
        trials = [(split, [kinds[~i % len(kinds)]] if is_brief else kinds, clocks[i]) for i, split in enumerate(splits)]
        try_fold = partial(_try_fold, points, y, weights, n_outputs, penalties, draw_seed(rng))
        linear, boosted, trees = zip(*thread_map(try_fold, trials, n_threads), strict=True)
        tested = np.concatenate([test for _, test in splits])
        loss = partial(_loss, y[tested], weights[tested])
        by_penalty, boosted_outputs = np.concatenate(linear, axis=1), np.concatenate(boosted, axis=1)
        best = int(np.argmin([loss(outputs)[0] for outputs in by_penalty]))
        blend = _fit_blend(np.array([by_penalty[best], *boosted_outputs]), _baseline(scale, n_outputs), loss)
        coefficients = _fit_linear(points, y, weights, n_outputs, penalties[best : best + 1], monitor)[0]
    used = [
        (share / len(trees), text) for fold in trees for share, text in zip(blend[1:], fold, strict=True) if share > 0
    ]
    return Predictor(
        inputs, coefficients, [text for _, text in used], np.array([blend[0], *(share for share, _ in used)]), scale
    )


def _at_most_rows(table: Table, size: int, rng: np.random.Generator) -> tuple[Table, np.ndarray]:
    """Return a sample, and weights with a mean of 1 that restore each class's share."""
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    rows = stratified_sample(table.labels, size, rng, least=max(size // (4 * table.n_classes), 3))
    if len(rows) < table.n_rows:
        labels = table.labels[rows]
        weights = (
            weights[rows] * np.bincount(table.labels, weights)[labels] / np.bincount(labels, weights[rows])[labels]
        )
        table = table.rows(rows)
    return table, weights / weights.mean()


def _try_fold(
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    n_outputs: int,
    penalties: Any,
    seed: int,
    trial: tuple[Split, list[bool], Monitor],
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the test rows' outputs under each penalty and from each kind of trees, and the trees."""
    split, kinds, monitor = trial
    train, test = split
    linear = _fit_linear(points[train], y[train], weights[train], n_outputs, penalties, monitor)
    boosters = [
        _boost(
            points,
            y,
            weights,
            split,
            _tree_settings(n_outputs, len(train), each, seed),
            monitor.within(1 / (len(kinds) - i)),
        )
        for i, each in enumerate(kinds)
    ]
    return (
        np.array([_linear_outputs(each, points[test]) for each in linear]),
        np.array([_tree_outputs(each, points[test], n_outputs) for each in boosters]),
        [each.model_to_string() for each in boosters],
    )


def _tree_settings(n_outputs: int, n_rows: int, random_cuts: bool, seed: int) -> dict[str, Any]:
    objective = {1: {"objective": "l2"}, 2: {"objective": "binary"}}.get(
        n_outputs, {"objective": "multiclass", "num_class": n_outputs}
    )
    return objective | {
        "learning_rate": 0.2 if random_cuts else 0.15,
        "num_leaves": int(np.clip(np.sqrt(n_rows) / 1.5, 4, 63)),
        "min_data_in_leaf": int(np.clip(n_rows // 40, 2, 5 if random_cuts else 10)),
        "feature_fraction_bynode": 1.0 if random_cuts else 0.7,
        "lambda_l2": 1.0,
        "extra_trees": random_cuts,
        "max_bin": 63 if random_cuts else 255,
        "min_data_in_bin": 1,
        "seed": seed,
        "num_threads": 1,
        "force_col_wise": True,
        "deterministic": True,
        "verbose": -1,
    }


def _boost(
    points: np.ndarray, y: np.ndarray, weights: np.ndarray, split: Split, settings: dict[str, Any], monitor: Monitor
) -> Any:
    """Add trees for as long as they help the test rows."""
    from lightgbm import Booster, Dataset

    train, test = split
    seen = Dataset(points[train], y[train], weight=weights[train], params=settings)
    booster = Booster(settings, seen)
    booster.add_valid(Dataset(points[test], y[test], seen, weights[test], params=seen.params), "test")
    losses: list[float] = []
    for _ in range(int(np.clip(_MOST_TREES // settings.get("num_class", 1), _LEAST_ROUNDS, _MOST_ROUNDS))):
        booster.update()
        losses.append(booster.eval_valid()[0][2])
        gain = min(losses[:-_PATIENCE], default=np.inf) - min(losses[-_PATIENCE:])
        if monitor.expired or gain < _LEAST_GAIN * np.sqrt(losses[0] * losses[-1]):
            break
    booster.best_iteration = int(np.argmin(losses)) + 1
    return booster


def _fit_linear(
    points: np.ndarray, y: np.ndarray, weights: np.ndarray, n_outputs: int, penalties: Any, monitor: Monitor
) -> list[np.ndarray]:
    """Return coefficients for each penalty."""
    fitted, logistic = [], LogisticRegression(warm_start=True, tol=1e-3)
    for penalty in penalties:
        if n_outputs == 1:
            model = Ridge(10 * penalty).fit(points, y, weights)
            fitted.append(np.append(model.coef_, model.intercept_)[:, None])
            continue
        n_steps = np.clip(max(monitor.seconds_left, 0.3) * _STEP_LOGITS_A_SECOND / (len(y) * n_outputs), 3, 100)
        model = logistic.set_params(C=1 / penalty, max_iter=int(n_steps)).fit(points, y, weights)
        rows, full = np.vstack([model.coef_.T, model.intercept_]), np.zeros((points.shape[1] + 1, n_outputs))
        full[-1] = _ABSENT
        full[:, model.classes_] = rows if rows.shape[1] > 1 else rows * [-0.5, 0.5]
        fitted.append(full)
    return fitted


def _linear_outputs(coefficients: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ coefficients[:-1] + coefficients[-1]


def _tree_outputs(booster: Any, points: np.ndarray, n_outputs: int) -> np.ndarray:
    raw = booster.predict(points, raw_score=True, num_threads=1).reshape(len(points), -1)
    return raw * [-0.5, 0.5] if n_outputs == 2 else np.maximum(raw, _ABSENT) if n_outputs > 2 else raw


def _loss(y: np.ndarray, weights: np.ndarray, outputs: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the squared error or the log loss, and its gradient.

    As in Platt's scaling, each class is given one more row that could be anything, so that few rows give no certainty.
    """
    weights = weights[:, None] / weights.sum()
    if outputs.shape[1] == 1:
        errors = outputs - y[:, None]
        return float((weights * errors**2).sum()), 2 * weights * errors
    k, logs = outputs.shape[1], log_softmax(outputs, axis=1)
    unsure = 1 / (len(y) / 2 + 2)
    aims = np.eye(k)[y] * (1 - unsure) + unsure * np.bincount(y, minlength=k) / len(y)
    return float(-(weights * aims * logs).sum()), weights * (np.exp(logs) - aims)


def _fit_blend(parts: np.ndarray, baseline: np.ndarray, loss: Any) -> np.ndarray:
    def objective(blend: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(baseline + np.tensordot(blend, parts - baseline, 1))
        return value, ((parts - baseline) * gradient).sum(axis=(1, 2))

    start = np.full(len(parts), 1 / len(parts))
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=[(0, 1.5)] * len(parts)).x


def _baseline(scale: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return the outputs of knowing nothing, from which a blend measures its parts."""
    return np.log(np.maximum(scale, 1e-12)) if n_outputs > 1 else np.zeros(1)


_thread_pools = cache(ThreadpoolController)
