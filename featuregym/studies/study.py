"""A selection with the evidence for it: what the commands print and the report shows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from featuregym._base.text import listing
from featuregym.scoring.vote import NeighbourVote, vote_sample
from featuregym.studies.held_out import OutOfFold
from featuregym.studies.measures import Measure
from featuregym.studies.problem import Problem
from featuregym.studies.verdict import Verdict

SELECTED = "Selected features"
WITHOUT_LEAKS = "Without suspected leaks"
ALL_FEATURES = "All features"
TRIVIAL = "Trivial"
CONFIDENCE: Hashable = "confidence"  # The extra that holds the probability given to the predicted class.


class Comparison(NamedTuple):
    """One method: the columns that it uses, its predictions and score on the rows seen, and its score held out."""

    features: tuple[Hashable, ...]
    predictions: np.ndarray
    score: float
    held_out_score: float | None


@dataclass(frozen=True)
class Study:
    """A fitted `model`, beside the baselines and the held-out scores.

    Attributes
    ----------
    verdict : Verdict or None
        None if no rows were held out.
    notes : list of str
        What the user should know about how the study went.
    """

    problem: Problem
    model: Any
    measure: Measure
    comparisons: dict[str, Comparison]
    out_of_fold: OutOfFold | None
    verdict: Verdict | None
    leaks: list[Hashable]
    notes: list[str]
    interrupted: bool
    cut_short: bool

    @property
    def features(self) -> tuple[Hashable, ...]:
        return self.comparisons[SELECTED].features

    @property
    def features_by_fold(self) -> list[tuple[Hashable, ...]]:
        return self.out_of_fold.features[SELECTED] if self.out_of_fold else []

    @cached_property
    def contributions(self) -> list[tuple[Hashable, float]]:
        """The features in the order that adds most to the neighbours' vote, with its score after each."""
        table, rng = self.problem.table, np.random.default_rng(self.problem.seed)
        kept = table.columns(np.array(table.schema.positions(self.features)))
        steps = self._in_order(NeighbourVote(vote_sample(kept, rng), rng))
        return [(kept.schema.names[j], score) for j, score in steps]

    def _in_order(self, vote: NeighbourVote) -> list[tuple[int, float]]:
        return vote.contributions(range(vote.sample.n_features))

    def glossary(self) -> list[str]:
        """Explain the terms in the table of comparisons."""
        return [self.measure.meaning, "Trivial gives every row the same answer."]

    def conclusion(self) -> str:
        """Say in plain words whether the selection can be trusted."""
        cut = " The search was cut short by --max-time." * self.cut_short
        if self.verdict is not None:
            return self.verdict.in_words(self.measure.name) + cut
        why = "The search was stopped early" if self.interrupted else "No rows were held out"
        return f"{why}, so these scores are on rows that the search saw, and they flatter it.{cut}"

    def leak_warning(self) -> str:
        """Name the columns that give the label away."""
        text = (
            f"Possible leak: {listing(map(repr, self.leaks))} alone gives away {self.problem.y.name!r}. That may be "
            "the answer, or the label in disguise. If it would not be known in time, pass --drop."
        )
        if other := self.comparisons.get(WITHOUT_LEAKS):
            score = "" if other.held_out_score is None else f" ({other.held_out_score:.3f} held out)"
            text += f" Without it, the best answer is {listing(other.features, 10)}{score}."
        return text

    def summary(self) -> dict[str, Any]:
        """Return the result as plain data."""
        problem, verdict = self.problem, self.verdict
        return {
            "target": str(problem.y.name),
            "n_rows": len(problem.X),
            "n_features": problem.X.shape[1],
            "features": list(self.features),
            "suspected_leaks": self.leaks,
            "measure": self.measure.name,
            "score": self.comparisons[SELECTED].score,
            "trivial_score": self.comparisons[TRIVIAL].score,
            "held_out_score": verdict and verdict.score,
            "held_out_interval": verdict and list(verdict.interval),
            "found_signal": verdict and verdict.found_signal,
            "too_weak": verdict and verdict.is_too_weak,
            "p_value": verdict and verdict.p_value,
            "features_by_fold": verdict and list(map(list, self.features_by_fold)),
            "verdict": self.conclusion(),
            "comparisons": {name: self._plain(name, each) for name, each in self.comparisons.items()},
            "seed": problem.seed,
            "interrupted": self.interrupted,
            "cut_short": self.cut_short,
        }

    def _plain(self, name: str, comparison: Comparison) -> dict[str, Any]:
        named = {"features": list(comparison.features)} if name == WITHOUT_LEAKS else {}
        scores = {"score": comparison.score, "f_measure": None, "held_out_score": comparison.held_out_score}
        return {"n_features": len(comparison.features), **named, **scores}
