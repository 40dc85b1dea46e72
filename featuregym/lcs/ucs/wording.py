"""Rules in the table's own words and units."""

import re
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym.data.schema import Schema
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.rule_set import RuleSet

_PLAIN_WORD = re.compile(r"[\w.+\-/]+")


class Condition(NamedTuple):
    """`operator` is ">" or "<=" with a number, or "in" or "not in" with categories. Only "not in" takes a blank."""

    feature: Hashable
    operator: str
    value: Any


def describe(rules: RuleSet, levels: Levels, schema: Schema, classes: np.ndarray) -> pd.DataFrame:
    """Return a row for each rule. `schema` is that of the features that `levels` covers."""
    names = dict(zip(schema.names, schema.text_names(), strict=True))
    features, masks, lengths = (each.tolist() for each in rules.conditions)
    conditions = [
        tuple(each for i in range(n) for each in _conditions(features[rule][i], masks[rule][i], levels, schema))
        for rule, n in enumerate(lengths)
    ]
    predictions = classes[rules.labels]
    texts = [
        f"IF {' AND '.join(_phrase(names[each.feature], each) for each in ifs)} THEN {prediction}"
        for ifs, prediction in zip(conditions, predictions, strict=True)
    ]
    return pd.DataFrame(
        {
            "rule": texts,
            "prediction": predictions,
            "support": rules.support,
            "accuracy": rules.correct / np.maximum(rules.support, 1),
            "numerosity": rules.numerosity,
            "vote": rules.votes,
            "conditions": conditions,
        }
    )


def describe_fallback(head_starts: np.ndarray, classes: np.ndarray) -> str:
    """Say what each class has before any rule votes."""
    order = np.argsort(-head_starts, kind="stable")
    starts = ", ".join(f"{classes[c]} {head_starts[c]:.2f}" for c in order)
    return f"ELSE {classes[order[0]]}, since the classes start with these votes: {starts}"


def _conditions(j: int, mask: int, levels: Levels, schema: Schema) -> Iterator[Condition]:
    name = schema.names[j]
    if levels.is_text[j]:
        is_negated = bool(mask >> int(levels.counts[j]))
        listed = ~mask if is_negated else mask
        named = (each for level, each in enumerate(schema.members(j)[: levels.counts[j]]) if listed >> level & 1)
        yield Condition(name, "not in" if is_negated else "in", tuple(sorted(chain.from_iterable(named))))
        return
    low, high = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
    if low > 0:
        yield Condition(name, ">", float(levels.cuts[j, low - 1]))
    if high < levels.counts[j] - 1:
        yield Condition(name, "<=", float(levels.cuts[j, high]))


def _phrase(name: str, condition: Condition) -> str:
    if condition.operator in (">", "<="):
        return f"{name} {condition.operator} {str(condition.value).removesuffix('.0')}"
    categories = [category if _PLAIN_WORD.fullmatch(category) else repr(category) for category in condition.value]
    if len(categories) == 1:
        return f"{name} {'=' if condition.operator == 'in' else '!='} {categories[0]}"
    return f"{name} {condition.operator} {{{', '.join(categories)}}}"
