"""A selection with the evidence for it: what the commands print and the report shows."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from featuregym.studies.held_out import HeldOut, Problem

SELECTED = "Selected features"
ALL_FEATURES = "All features"
TRIVIAL = "Trivial"


class Comparison(NamedTuple):
    """One method's number of features and its scores on the rows that it saw."""

    n_features: int
    score: float
    f_measure: float | None = None


@dataclass(frozen=True)
class Study:
    """Chosen features, beside the baselines and the held-out scores. Each kind of study adds its fitted `model`."""

    problem: Problem
    features: tuple[Hashable, ...]
    measure: str
    comparisons: dict[str, Comparison]
    held_out: HeldOut | None
    interrupted: bool

    def held_out_score(self, method: str = SELECTED) -> float | None:
        """Return a method's mean over the folds, if it has one."""
        if self.held_out is None or method not in self.held_out.scores:
            return None
        return float(self.held_out.scores[method].mean())

    def verdict(self) -> str:
        """Say in plain words whether the selection can be trusted."""
        if self.held_out is None:
            why = (
                "The search was stopped early"
                if self.interrupted
                else "No rows were held out" + " (there are too few)" * bool(self.problem.n_folds)
            )
            return f"{why}, so these scores are on rows that the search saw, and they flatter it."
        score, p = f"{self.measure} {self.held_out_score():.3f}", f"p = {self.held_out.p_value:.3f}"
        if not self.held_out.found_signal and not self.held_out.is_testable:
            return f"On held-out rows the search scores {score}, but there are too few rows or groups to rule out luck."
        if self.held_out.found_signal:
            ours, trivial = self.held_out.scores[[SELECTED, TRIVIAL]].mean()
            way = (ours - trivial) / (1 - trivial)
            caveat = " The classes are told apart only in part." * bool(way < 0.5)
            return (
                f"On held-out rows the search scores {score}, which beats shuffled labels ({p}) and is {way:.0%} of "
                f"the way from knowing nothing to perfect.{caveat}"
            )
        return (
            f"Found nothing: on held-out rows the search scores {score}, no better than chance ({p}). "
            "Do not rely on these features."
        )

    def summary(self) -> dict[str, Any]:
        """Return the result as plain data."""
        problem, held_out = self.problem, self.held_out
        return {
            "target": str(problem.y.name),
            "n_rows": len(problem.X),
            "n_features": problem.X.shape[1],
            "features": list(self.features),
            "measure": self.measure,
            "score": self.comparisons[SELECTED].score,
            "trivial_score": self.comparisons[TRIVIAL].score,
            "held_out_score": self.held_out_score(),
            "found_signal": held_out and held_out.found_signal,
            "p_value": held_out and held_out.p_value,
            "features_by_fold": held_out and [list(features) for features in held_out.features],
            "comparisons": {
                method: comparison._asdict() | {"held_out_score": self.held_out_score(method)}
                for method, comparison in self.comparisons.items()
            },
            "seed": problem.seed,
            "interrupted": self.interrupted,
        }
