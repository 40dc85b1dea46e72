"""Use a stored adaptive model on one case, whose values a person types one at a time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError, warnings_as_notes
from featuregym._base.text import listing
from featuregym.data.categories import flag_as_digit, fold, match_categories
from featuregym.data.plan import DATE_UNIT, ReadingPlan
from featuregym.data.reading.columns import Interpreter
from featuregym.data.reading.grid import Grid
from featuregym.data.reading.options import MISSING_MARKS, ReadOptions
from featuregym.data.reading.spelling import decimal_mark, is_number
from featuregym.selection.adaptive import AdaptiveClassifier, at_true_shares
from featuregym.storage.applying import class_shares

_UNKNOWN = {"unknown", "?", *map(fold, MISSING_MARKS)} - {""}
_NO_CATEGORY = "\0"  # Where a missing cell is itself a category, an unknown one must be a value that was never seen.
_CHOICES_SHOWN = 12


class Interview:
    """The questions about one case, and the answers so far."""

    def __init__(self, model: Any) -> None:
        if not isinstance(model, AdaptiveClassifier):
            raise InputError(
                "That model does not choose its questions. Make one with featuregym shortlist --adaptive MEAN_COST, "
                "or use this one with featuregym apply."
            )
        self._model, self._plan = at_true_shares(model), model.profile_.plan or ReadingPlan()
        self._schema, self.known = model.schema_, dict[Hashable, Any]()

    def next_column(self) -> int | None:
        """Return the position of the column to ask about, or None once enough is known."""
        with warnings_as_notes():
            name = self._model.next_feature(self.known)
        return None if name is None else self._schema.names.index(name)

    def question(self, j: int) -> str:
        """Name a column, and say what kind of answer it takes."""
        name = self._schema.text_names()[j]
        if j in self._schema.categories:
            values = self._schema.categories[j]  # Of many, the commonest are shown.
            return f"{name} ({listing(sorted(values) if len(values) <= _CHOICES_SHOWN else values, _CHOICES_SHOWN)})?"
        if (unit := self._plan.units.get(name)) == DATE_UNIT:
            return f"{name} (a date, as 2024-12-31)?"
        embedding, place = self._model.acquirer_.answer.embedding, self._model.support_[:j].sum()
        knots = embedding.knots[place, : embedding.counts[place]]
        usual = f"{knots[0]:g} or {knots[1]:g}" if len(knots) == 2 else f"{knots[0]:g} to {knots[-1]:g}"
        return f"{name} (a number{f' in {unit}' * bool(unit)}, mostly {usual})?"

    def understand(self, j: int, text: str) -> Any:
        """Return the value that was typed for a column, as the training file would have been read."""
        text, name = text.strip(), self._schema.text_names()[j]
        is_unknown, is_tick = (
            fold(text) in _UNKNOWN or text in self._plan.missing,
            not np.isnan(self._schema.blank_code(j)),
        )
        categories = self._schema.categories.get(j, ())
        if categories and (place := match_categories([text], categories, self._schema.case_matters)[0]) is not None:
            return categories[place]
        if is_unknown:
            return _NO_CATEGORY if is_tick else None
        if not text:
            raise InputError('Type a value, or "unknown".')
        if categories:
            raise InputError(f'{unknown("value", text, categories)} Or type "unknown".')
        return self._number(name, flag_as_digit(text))

    def doubt(self, j: int, value: Any) -> str | None:
        """Say so if a number is far from all that the model was trained on."""
        profile = self._model.profile_
        if not isinstance(value, float) or not profile.is_far(np.array([[value]]), [j]).any():
            return None
        return f"{value:g} is far outside the training range, {profile.low[j]:g} to {profile.high[j]:g}."

    def record(self, j: int, value: Any) -> None:
        self.known[self._schema.names[j]] = value

    def conclusion(self) -> list[str]:
        """Return sentences about what it cost, and last the class with its probability."""
        model, shares = self._model, class_shares(self._model)
        with warnings_as_notes():
            probabilities = model.probabilities(self.known).to_numpy()
        place = model.decision_.classes(probabilities[None], shares)[0]
        names = [self._plan.label_spellings.get(str(each), str(each)) for each in model.classes_]
        spent = model.prices_[list(self._schema.positions(list(self.known)))].sum() if self.known else 0
        lines = [f"Asked for {len(self.known)} value(s), at a price of {spent:g}."]
        if self.known and all(value in (None, _NO_CATEGORY) for value in self.known.values()):
            lines.append("None of them was known, so this is little more than a guess.")
        if (likeliest := probabilities.argmax()) != place:
            lines.append(
                f"{names[likeliest]!r} is likelier, at {probabilities[likeliest]:.3f}, "
                f"but {names[place]!r} has only {shares[place]:.1%} of the training rows."
            )
            lines.append(model.decision_.in_words(np.array(names), shares))
        return [*lines, f"Class: {names[place]} (probability {min(probabilities[place], 0.999):.3f})"]

    def _number(self, name: str, text: str) -> float:
        plan, unit = self._plan, self._plan.units.get(name)
        reader = Interpreter(ReadOptions(), Grid([], pd.DataFrame()), plan.decimal, may_be_text=False)
        if is_number(text) and not decimal_mark([text]) and ("." if plan.decimal == "," else ",") in text:
            raise InputError(
                f"{text!r} can be read in two ways. Type it with {plan.decimal or '.'!r} as its only mark."
            )
        try:
            value = float(reader.numbers(pd.Series([text], name=name))[0])
        except InputError:
            value = np.nan
        typed = reader.units.get(name)
        if not np.isfinite(value) or (typed != unit and (typed or unit == DATE_UNIT)):
            wanted = "a date, written year first" if unit == DATE_UNIT else f"a number{f' in {unit}' * bool(unit)}"
            raise InputError(f'{text!r} is not {wanted}. Type one, or "unknown".')
        return value
