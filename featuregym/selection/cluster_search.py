"""Choose features from clusters: the paper's Algorithm 1, or an agent."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np

from featuregym._base.checks import check_count, look_up
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.agents.learned import LearnedAgent
from featuregym.agents.solving import own_agent, run_agent
from featuregym.data.schema import check_keep
from featuregym.data.table import Table
from featuregym.envs.cluster_choice import ClusterChoiceEnv
from featuregym.envs.descriptors import DESCRIPTORS
from featuregym.envs.front import Entry, Features
from featuregym.envs.shortlist import ShortlistEnv
from featuregym.kernels.threads import count_threads
from featuregym.lcs.clusters.clustering import Clusterer, FeatureClusters
from featuregym.lcs.clusters.dissimilarity import DISSIMILARITIES
from featuregym.lcs.clusters.representatives import REPRESENTATIVES, Evidence
from featuregym.scoring.noise import NoiseTest
from featuregym.selection.sizing import warn_of_nothing, with_entry

EVALUATIONS_PER_PICK = 2
NEED_LABELS = ("agent", "relevance")
_REFILL_TRIES = 5
_NEARLY_PERFECT = 0.99
_RANKING_ROWS = 20_000


@dataclass(frozen=True)
class ClusterSettings:
    """The parameters of `FeatureClusterSelector` that shape its search."""

    n_features: int | None
    max_features: int | None
    method: str | None
    dissimilarity: str
    representative: str
    n_clusters: int | None
    min_cluster_size: int
    agent: Any
    max_evaluations: int | None
    keep: Any
    n_jobs: int | None

    def __post_init__(self) -> None:
        look_up("representative", self.representative, dict.fromkeys(["auto", "agent", *REPRESENTATIVES]))
        look_up("dissimilarity", self.dissimilarity, dict.fromkeys(["auto", *DISSIMILARITIES]))
        for name in "n_features", "max_features", "n_clusters", "max_evaluations":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

        if self.n_features and self.max_features and self.n_features > self.max_features:
            raise InputError(f"n_features ({self.n_features}) is more than max_features ({self.max_features}).")

    def representative_for(self, has_labels: bool) -> str:
        """Resolve "auto"."""
        if self.representative != "auto":
            return self.representative
        return "agent" if has_labels else "central" if self.method else "entropy"


class Choice(NamedTuple):
    """The kept features, the clusters that they stand for, and the agent's front and effort."""

    features: Features
    clusters: FeatureClusters | None
    front: list[Entry]
    n_evaluations: int


def choose_features(
    table: Table, settings: ClusterSettings, representative: str, rng: np.random.Generator, monitor: Monitor
) -> Choice:
    """Cluster the features, and pick from the clusters."""
    table.check_usable()
    keep = table.schema.positions(settings.keep)
    n_picks, n_clusters = _count_picks(table, settings, representative, keep)
    dissimilarity = settings.dissimilarity
    if dissimilarity == "auto":
        dissimilarity = "euclidean" if settings.method == "kmeans" else "nvi"
    clusters = None
    if settings.method is not None:
        clusterer = Clusterer(settings.method, dissimilarity, settings.min_cluster_size, count_threads(settings.n_jobs))
        clusters = clusterer(table, n_clusters, n_picks, rng, monitor)
    if representative == "agent":
        return _ask_agent(table, clusters, keep, n_picks, settings, rng, monitor)

    evidence = Evidence(table.sample(_RANKING_ROWS, rng), clusters, settings.method, dissimilarity, rng)
    merits = np.where(table.usable, REPRESENTATIVES[representative](evidence), -np.inf)
    if clusters is None:
        leaders = np.argsort(-merits, kind="stable").tolist()
    else:
        # A kept feature stands for its own cluster. If two share one, the smallest other cluster goes without.
        groups = sorted((each for each in clusters.members() if not np.isin(each, keep).any()), key=len, reverse=True)
        leaders = [int(members[merits[members].argmax()]) for members in groups]
    picks = list(dict.fromkeys([*keep, *leaders]))
    picks = (
        picks[: settings.max_features]
        if settings.method == "hdbscan"
        else picks[: min(n_picks, settings.max_features or n_picks)]
    )
    if representative in NEED_LABELS and settings.n_features is None:
        if not (real := NoiseTest(table, rng).real(picks, keep)):
            warn_of_nothing()
        picks = list(real) or [max(picks, key=merits.__getitem__)]
    return Choice(tuple(sorted(picks)), clusters, [], 0)


def _count_picks(
    table: Table, settings: ClusterSettings, representative: str, keep: Features
) -> tuple[int, int | None]:
    """Return how many features to keep, and how many clusters to make if that is settled."""
    n_picks, n_clusters = settings.n_features, settings.n_clusters
    if n_picks is None:
        automatic = max(
            len(keep), min(settings.max_features or ceil(sqrt(table.n_features)) + 2, int(table.usable.sum()))
        )
        n_picks = min(automatic, n_clusters or automatic) if representative == "agent" else n_clusters or automatic
    check_keep(keep, min(n_picks, settings.max_features or n_picks))
    if settings.method is None and n_picks > table.n_features:
        raise InputError(f"Cannot keep {n_picks} features: the limit is the table's {table.n_features} feature(s).")
    if n_clusters is not None and n_picks > n_clusters:
        raise InputError(f"Cannot keep {n_picks} features from {n_clusters} clusters: each cluster gives one.")
    if representative != "agent" and n_clusters not in (None, n_picks):
        raise InputError(f"Only representative='agent' can choose among clusters; {representative!r} uses them all.")
    return n_picks, n_clusters if representative == "agent" else n_picks


def _ask_agent(
    table: Table,
    clusters: FeatureClusters | None,
    keep: Features,
    n_picks: int,
    settings: ClusterSettings,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Choice:
    env = ClusterChoiceEnv(
        X=table,
        clusters=np.arange(table.n_features) if clusters is None else clusters.labels,
        max_features=n_picks,
        keep=np.isin(np.arange(table.n_features), keep),
        n_jobs=settings.n_jobs,
        random_state=rng,
    )
    agent = own_agent(settings.agent)
    # The best of some noisy scores is about two standard errors too high by luck alone. So the set that the learned
    # policy picks by the neighbour vote is scored first, and stands unless the agent beats it by more.
    features = _learned_pick(table, env, rng, monitor)
    while ranked := _by_promise(env, features):
        features = tuple(sorted((*features, ranked[0])))
        for j in ranked[1:] if monitor.grace_expired else ():  # No time to describe each further set.
            features = tuple(sorted((*features, j))) if j in env.allowed(features) else features
            if len(features) == n_picks:
                break
    bar = env.evaluate(features)
    if settings.max_evaluations != 1:
        default = EVALUATIONS_PER_PICK * n_picks
        run_agent(env, agent, settings.max_evaluations and settings.max_evaluations - 1, rng, monitor, default)
    front = env.front.best()
    if front[-1].score > bar + 2 * env.standard_error(bar):
        features = front[-1].features
    if settings.n_features is None:
        features = _without_noise(features, env, NoiseTest(table, rng), monitor)
    chosen = Entry(features, np.ones(len(features)), env.evaluate(features))
    return Choice(features, clusters, with_entry(env.front.best(), chosen), env.n_evaluations)


class _ClusteredShortlist(ShortlistEnv):
    """A shortlist in which a feature closes what it would close in ClusterChoice."""

    def __init__(self, table: Table, choice: ClusterChoiceEnv, rng: np.random.Generator) -> None:
        self._choice, keep = choice, np.isin(np.arange(table.n_features), choice.start)
        super().__init__(X=table, hidden=0, max_features=choice.max_features, keep=keep, random_state=rng)

    def _close(self, features: Features, allowed: np.ndarray) -> None:
        allowed[np.isin(self._choice.clusters, self._choice.clusters[list(features)])] = 0


def _learned_pick(table: Table, env: ClusterChoiceEnv, rng: np.random.Generator, monitor: Monitor) -> Features:
    """Return as large a set as there is time for."""
    shortlist = _ClusteredShortlist(table, env, rng)
    run_agent(shortlist, LearnedAgent(), 6 * env.max_features, rng, monitor.phase(0.5))
    return shortlist.front.best()[-1].features if shortlist.front.ranked else env.start


def _by_promise(env: ClusterChoiceEnv, features: Features) -> list[int]:
    """Return the features that may join a set, by the leading descriptor."""
    view = env.view(features)
    merits = view.descriptors[:, DESCRIPTORS.index(env.guide[0])] + 2 * view.allowed
    return np.argsort(-merits, kind="stable")[: np.count_nonzero(view.allowed)].tolist()


def _without_noise(features: Features, env: ClusterChoiceEnv, noise: NoiseTest, monitor: Monitor) -> Features:
    """Drop the members that are noise, offer their places to others, and stop where nothing is left to gain."""
    front = env.front.best()
    for entry in front:
        is_enough = env.progress(entry.score) >= _NEARLY_PERFECT and entry.score >= env.evaluate(features)
        if is_enough and noise.real(entry.features, env.start) == entry.features:
            return entry.features
    # The agent may have found columns that tell only together, which the descriptors cannot start on.
    features = noise.real(features, env.start) or max((noise.real(entry.features) for entry in front), key=len)
    while not (features and monitor.grace_expired):
        larger = (tuple(sorted((*features, j))) for j in _by_promise(env, features)[:_REFILL_TRIES])
        if not (found := next((each for each in larger if noise.real(each, features) == each), None)):
            break
        features = found
    if not features:
        warn_of_nothing()
    return features or tuple(_by_promise(env, ())[:1])
