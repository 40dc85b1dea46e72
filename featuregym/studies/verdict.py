"""What the held-out rows say, in words."""

from typing import NamedTuple

from featuregym.studies.significance import SIGNIFICANCE

TOO_WEAK = 0.05  # Of the way from knowing nothing to perfect.
_NOTICEABLE = 0.005


class Verdict(NamedTuple):
    """The selection's held-out `score` with its 95% `interval`, and those of the baselines as `rivals`."""

    score: float
    interval: tuple[float, float]
    trivial_score: float
    p_value: float
    is_testable: bool
    rivals: dict[str, float]

    @property
    def found_signal(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def progress(self) -> float:
        """The score from 0 for knowing nothing to 1 for perfect."""
        return (self.score - self.trivial_score) / (1 - self.trivial_score)

    @property
    def is_too_weak(self) -> bool:
        return self.found_signal and self.progress < TOO_WEAK

    def in_words(self, measure: str) -> str:
        """Say what was found, and whether a baseline does better."""
        low, high = self.interval
        score, p = f"{measure} {self.score:.3f} (95% interval {low:.3f} to {high:.3f})", f"p = {self.p_value:.3f}"
        if not self.is_testable:
            return f"On held-out rows the search scores {score}, but there are too few rows or groups to rule out luck."
        if not self.found_signal:
            text = (
                f"Found nothing: on held-out rows the search scores {score}, which luck could explain ({p}). "
                "Do not rely on these features."
            )
        else:
            text = (
                f"On held-out rows the search scores {score}. That beats shuffled labels ({p}), and is "
                f"{max(self.progress, 0):.0%} of the way from knowing nothing to perfect."
            )
            if self.is_too_weak:
                text += " The signal is real, but too weak to use."
            elif self.progress < 0.5:
                text += " The label is explained only in part."
        name = max(self.rivals, key=self.rivals.__getitem__, default=None)
        if name and self.rivals[name] > (self.score + _NOTICEABLE if self.found_signal else high):
            within = ", though that is inside the interval" * (self.rivals[name] <= high)
            text += f" The baseline {name!r} does better, with {self.rivals[name]:.3f}{within}."
        return text
