"""Choose the few columns that predict: an agent plays `Shortlist-v0`, and the size is settled against noise."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from featuregym._base.checks import check_count
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.agents.solving import own_agent, run_agent
from featuregym.data.prices import check_cap, fits, resolve_prices
from featuregym.data.schema import check_keep
from featuregym.data.table import Table
from featuregym.data.weights import column_order
from featuregym.envs.front import Entry, Features, smallest_within
from featuregym.envs.shortlist import ShortlistEnv
from featuregym.scoring.noise import NoiseTest
from featuregym.scoring.shuffling import MOST_ROWS
from featuregym.selection.sizing import choose_without_noise, with_entry

DEFAULT_AGENT = "learned"
TOLERANCE = 0.005
EVALUATIONS_PER_FEATURE = 20
_MOST_THINNING = 0.03
_NEAR_COPY = 0.98  # The share of a column's variance that the other kept ones explain.
_MEAN_PRICE = 0.005  # In units of the score, so that an agent weighs prices but still buys what helps.


@dataclass(frozen=True)
class ShortlistSettings:
    """The parameters of a shortlist that shape its search."""

    max_features: int
    n_features: int | None
    costs: Any
    max_cost: float | None
    keep: Any
    agent: Any
    n_jobs: int | None

    @property
    def most(self) -> int:
        """The size of the largest set."""
        most = check_count("max_features", self.max_features)
        return most if self.n_features is None else check_count("n_features", self.n_features)


class Shortlist(NamedTuple):
    """The chosen set, the front, every column from the best down, each one's price if any, and the sets scored."""

    chosen: Entry
    front: list[Entry]
    order: np.ndarray
    prices: np.ndarray | None
    n_evaluations: int


def choose_shortlist(
    table: Table, settings: ShortlistSettings, rng: np.random.Generator, monitor: Monitor
) -> Shortlist:
    """Search a table whose text is not yet pooled."""
    table.check_usable()
    keep, prices = table.schema.positions(settings.keep), _checked_prices(table, settings)
    sample = table.sample(MOST_ROWS, rng, least=MOST_ROWS // (2 * table.n_classes))
    # The search sees the columns in an order of their own, so that no tie depends on the user's.
    columns = column_order(sample)
    sample = sample.columns(columns).with_labels(sample.labels, sample.classes, sample.groups)
    unit = 1.0 if prices is None else _MEAN_PRICE / (np.sort(prices).mean() or 1)
    env = ShortlistEnv(
        X=sample,
        hidden=0,
        max_features=settings.most,
        keep=np.isin(columns, keep),
        costs=None if prices is None else unit * prices[columns],
        max_cost=None if settings.max_cost is None else unit * settings.max_cost,
        n_jobs=settings.n_jobs,
        random_state=rng,
    )
    run_agent(env, own_agent(settings.agent), None, rng, monitor, EVALUATIONS_PER_FEATURE * env.max_features)
    chosen = (
        _choose(env, NoiseTest(sample, rng), monitor)
        if settings.n_features is None
        else _of_size(env, settings.n_features)
    )

    front = with_entry(env.front.best(), chosen)
    if prices is not None:
        price = partial(_price, env)
        rivals = [each for each in env.front.bargains if price(each) < price(chosen) or each.score > chosen.score]
        front = sorted([each for each in rivals if price(each) != price(chosen)] + [chosen], key=price)

    def as_given(entry: Entry) -> Entry:
        return entry._replace(features=tuple(sorted(columns[list(entry.features)].tolist())))

    return Shortlist(
        as_given(chosen), list(map(as_given, front)), columns[_rank(env, chosen)], prices, env.n_evaluations
    )


def _checked_prices(table: Table, settings: ShortlistSettings) -> np.ndarray | None:
    keep, size = table.schema.positions(settings.keep), settings.n_features
    check_keep(keep, settings.most)
    if size is not None and size > table.n_features:
        raise InputError(f"n_features={size} is more than the table has: {table.n_features} feature(s).")
    if settings.costs is None and settings.max_cost is None:
        return None
    prices = resolve_prices(settings.costs, table.schema, 1)
    if settings.max_cost is not None:
        check_cap(settings.max_cost, prices, keep, table.usable)
        least = prices[list(keep)].sum() + np.sort(np.delete(prices, keep))[: (size or len(keep)) - len(keep)].sum()
        if not fits(least, settings.max_cost):
            raise InputError(
                f"max_cost ({settings.max_cost:g}) is below the price of the cheapest {size} columns ({least:g})."
            )
    return prices


def _price(env: ShortlistEnv, entry: Entry) -> float:
    return round(env.charge(entry.features), 12)


def _entry(env: ShortlistEnv, features: Features) -> Entry:
    return Entry(features, np.ones(len(features)), env.evaluate(features))


def _choose(env: ShortlistEnv, noise: NoiseTest, monitor: Monitor) -> Entry:
    """Return the smallest set, or the cheapest, that does about as well as the best and holds no noise."""

    def pick(entries: Any) -> int:
        order = sorted(range(len(entries)), key=lambda i: _price(env, entries[i]))
        return order[smallest_within([entries[i] for i in order], TOLERANCE)]

    contenders = list({each.features: each for each in [*env.found(), *env.front.bargains]}.values())
    real = partial(noise.real, trusted=env.start)
    chosen = choose_without_noise(contenders, pick, real, lambda _, rest: _entry(env, rest) if rest else None)
    bar = min(chosen.score, max(each.score for each in contenders) - TOLERANCE)
    for leaving in sorted(set(chosen.features) - set(env.start), key=lambda j: (-env.prices[j], j)):
        rest = tuple(j for j in chosen.features if j != leaving)  # A later pick may have made an earlier one needless.
        if not rest or (score := env.evaluate(rest)) < bar - _MOST_THINNING:
            continue
        # A near copy can help the vote by doubling its original's weight, which a predictor has no use for.
        redundancy = env.view(rest).descriptors[leaving, env.descriptor_names.index("redundancy")]
        if score >= bar or redundancy > _NEAR_COPY:
            chosen = _entry(env, rest)
    # Each further column thins out a row's neighbours, so the vote misses a small, steady gain that a predictor uses.
    while not env.is_priced and not monitor.grace_expired and len(allowed := env.allowed(chosen.features)):
        shares = env.view(chosen.features).descriptors[allowed, env.descriptor_names.index("partial_relevance")]
        j, gain = int(allowed[shares.argmax()]), shares.max() * (1 - chosen.score)
        if gain < TOLERANCE or not noise.adds_linearly(j, chosen.features):
            break
        larger = _entry(env, tuple(sorted((*chosen.features, j))))
        if larger.score < chosen.score - _MOST_THINNING:
            break
        chosen = larger
    return chosen


def _of_size(env: ShortlistEnv, size: int) -> Entry:
    """Return the best set of a size. If the search never reached it, fill up a smaller one as the cap allows."""
    for entry in [*env.found()[::-1], None]:
        features = env.start if entry is None else entry.features
        while len(features) < size:
            others = np.delete(np.arange(len(env.prices)), features)
            cheapest, n_more = np.sort(env.prices[others]), size - len(features) - 1
            # A column is affordable if the cheapest of the rest still fill the set.
            total = env.charge(features) + cheapest[:n_more].sum() + np.maximum(env.prices[others], cheapest[n_more])
            if env.max_cost is not None and not len(others := others[fits(total, env.max_cost)]):
                break
            merits = np.where(env.sample.usable, env.promise(features), -np.inf)[others]
            features = tuple(sorted((*features, int(others[merits.argmax()]))))
        if len(features) == size:
            break
    return _entry(env, features)


def _rank(env: ShortlistEnv, chosen: Entry) -> np.ndarray:
    """Return the kept columns by what they add, then those of larger sets, then the rest by what they would add."""
    order = [j for j, _ in env.vote.contributions(chosen.features)]
    larger = (entry for entry in env.front.best() if len(entry.features) > len(order))
    order = list(dict.fromkeys([*order, *(j for entry in larger for j in entry.features)]))
    merits = np.where(env.sample.usable, env.promise(chosen.features), -np.inf)
    merits[order] = np.inf
    return np.concatenate([order, np.argsort(-merits, kind="stable")[len(order) :]]).astype(np.int64)
