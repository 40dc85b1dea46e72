"""How the commands turn a shortlist's probabilities into a class."""

from typing import Any, NamedTuple

import numpy as np

from featuregym._base.checks import check_amount, unknown
from featuregym._base.errors import InputError
from featuregym.data.categories import fold, match_categories

_AFFIRMATIVE = {"1", "1.0", "true", "yes", "y", "positive", "pos", "+"}


class Decision(NamedTuple):
    """The place among two classes of the `positive` one, and the probability from which it is predicted.

    With no `threshold` the classes are treated equally, so that a rare one is predicted at all.
    """

    positive: int | None = None
    threshold: float | None = None

    def given(self, classes: np.ndarray, shares: np.ndarray, positive: Any, threshold: float | None) -> "Decision":
        """Return it with what a user asks for. By default the positive class is the one like yes, or else the rarer."""
        if len(classes) != 2:
            if positive is not None or threshold is not None:
                raise InputError(f"--positive and --threshold need two classes, and the label has {len(classes)}.")
            return self
        names, place = list(map(str, classes)), self.positive
        if positive is not None and (place := match_categories([str(positive)], names, False)[0]) is None:
            raise unknown("class", positive, names)
        if place is None:
            place = max((1, 0), key=lambda i: (fold(names[i]) in _AFFIRMATIVE, -shares[i]))
        if threshold is not None:
            return Decision(place, check_amount("threshold", threshold, 1))
        return Decision(place, self.threshold if place == self.positive else None)

    def classes(self, probabilities: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return a class number for each row, given the classes' `shares` of the rows that the probabilities suit."""
        if self.positive is None or self.threshold is None:
            return (probabilities / shares).argmax(axis=1)
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)

    def in_words(self, classes: np.ndarray, shares: np.ndarray) -> str:
        """Say how the class follows from the probabilities."""
        if self.positive is None:
            return "The prediction treats the classes equally: it is the one whose probability most exceeds its share."
        name = str(classes[self.positive])
        if self.threshold is not None:
            return f"{name!r} is predicted from a probability of {self.threshold:g}."
        return (
            f"The prediction treats the classes equally: {name!r} is predicted from a probability of "
            f"{shares[self.positive]:.3g} (--threshold changes that)."
        )
