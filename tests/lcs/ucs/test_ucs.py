import pickle
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, precision_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

import featuregym as fg


def multiplexer(X, n_address):
    return X[np.arange(len(X)), n_address + X[:, :n_address] @ 2 ** np.arange(n_address)[::-1]]


def apply_by_hand(rule, X):
    """Read a printed rule as a person would."""
    met = pd.Series(True, X.index)
    for phrase in re.fullmatch("IF (.*) THEN .*", rule)[1].split(" AND "):
        name, operator, value = re.fullmatch("(.*?) (=|!=|in|not in|>|<=) (.*)", phrase).groups()
        if operator not in (">", "<="):
            is_named = X[name].astype(str).isin(value.strip("{}").split(", ")) & X[name].notna()
            met &= is_named if operator in ("=", "in") else ~is_named
        else:
            met &= X[name] > float(value) if operator == ">" else X[name] <= float(value)
    return met.to_numpy()


@parametrize_with_checks([fg.UCSClassifier(300, 3000, random_state=0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
def test_printed_rules_match_the_same_rows_as_the_index(mixed, seed):
    X, y = mixed
    rng = np.random.default_rng(seed)
    X = X.assign(tiny=rng.normal(size=150) * 1e-9, huge=rng.normal(size=150) * 1e17, whole=rng.integers(9, size=150))
    new = X.assign(size=X["size"] * 3 - 50, town=X.town.replace("a", "unseen"), whole=X.whole + 0.5)
    model = fg.UCSClassifier(200, 3000, random_state=seed).fit(X, y)
    for each in model, model.compact():
        rules = each.rules_
        by_hand = np.column_stack([apply_by_hand(rule, X) for rule in rules.rule])
        right = by_hand & (y.to_numpy()[:, None] == rules.prediction.to_numpy())
        np.testing.assert_array_equal(by_hand.sum(axis=0), rules.support)
        np.testing.assert_allclose(right.sum(axis=0) / by_hand.sum(axis=0), rules.accuracy)
        np.testing.assert_array_equal(each.matches(new).T, [apply_by_hand(rule, new) for rule in rules.rule])


def test_the_explained_shares_give_the_prediction(wine):
    X, y = wine
    model = fg.UCSClassifier(500, 5000, random_state=0).fit(X, y)
    shares = model.explain(X[::20]).pivot_table("share", "row", "prediction", "sum", fill_value=0)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares.idxmax(axis=1), model.predict(X[::20]))
    assert model.format_rules(1).startswith(model.rules_.rule[0])


def test_solves_the_20_bit_multiplexer():
    X = np.random.default_rng(0).integers(2, size=(30_000, 20))
    y = multiplexer(X, 4)
    assert fg.UCSClassifier(random_state=0).fit(X[:10_000], y[:10_000]).score(X[10_000:], y[10_000:]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_compaction_finds_the_16_optimal_rules_of_the_11_bit_multiplexer(seed):
    X = np.array(list(product([0, 1], repeat=11)))
    rules = fg.UCSClassifier(random_state=seed).fit(X, multiplexer(X, 3)).compact().rules_
    found = [
        ({each.feature: int(each.operator == ">") for each in row.conditions}, row.prediction)
        for row in rules.itertuples()
    ]
    optimal = [({0: a, 1: b, 2: c, 3 + 4 * a + 2 * b + c: d}, d) for a, b, c, d in product([0, 1], repeat=4)]
    assert len(found) == 16 and all(rule in found for rule in optimal)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_rules_sort_the_mushrooms(seed):
    X, X_test, y, y_test = train_test_split(*fg.load_dataset("mushroom"), random_state=seed)
    few = fg.UCSClassifier(random_state=seed).fit(X, y).compact()
    assert len(few.rules_) <= 20 and balanced_accuracy_score(y_test, few.predict(X_test)) >= 0.995


def test_a_rare_class_is_learned():
    X = np.random.default_rng(0).random((10_000, 6))
    y = (X[:, 0] > 0.9) & (X[:, 1] > 0.9)
    predicted = fg.UCSClassifier(random_state=0).fit(X[:5000], y[:5000]).predict(X[5000:])
    assert recall_score(y[5000:], predicted, average=None).min() > 0.85


def test_a_row_that_no_rule_matches_gets_the_class_shares(mixed):
    X, y = mixed
    X.iloc[0, [0, 1, 3, 4]] = np.nan
    model = fg.UCSClassifier(200, 3000, random_state=0).fit(X.assign(remark=[f"s{i}" for i in range(150)]), y)
    blank = X[:1].assign(remark="never seen")
    np.testing.assert_allclose(model.predict_proba(blank)[0], y.value_counts(normalize=True).sort_index())
    assert model.explain(blank).empty


def test_the_population_keeps_to_its_limits_and_repeats_with_its_seed(wine):
    first, second = (fg.UCSClassifier(150, 5000, max_conditions=2, random_state=1).fit(*wine).rules_ for _ in "12")
    assert first.equals(second) and first.numerosity.sum() == 150 and first.rule.is_unique
    assert max(len({each.feature for each in conditions}) for conditions in first.conditions) == 2


def test_finds_a_planted_feature_in_a_very_wide_table():
    X = np.random.default_rng(0).normal(size=(400, 3000))
    y = X[:, 2500] > 0
    assert fg.UCSClassifier(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.93


def test_a_model_does_not_grow_with_the_rows():
    X = np.random.default_rng(0).random((50_000, 5))
    small, large = (
        len(pickle.dumps(fg.UCSClassifier(300, 5000, random_state=0).fit(X[:n], X[:n, 0] > X[:n, 1])))
        for n in (500, 50_000)
    )
    assert large < 1.5 * small


def test_max_time_stops_endless_learning(wine):
    assert fg.UCSClassifier(n_iterations=10**12, max_time=0.1, random_state=0).fit(*wine).score(*wine) > 0.9


def test_no_rule_uses_two_features_of_one_cluster(wine):
    X, y = wine
    clusters = dict(zip(X, np.arange(13) % 4, strict=True))
    model = fg.UCSClassifier(500, 10_000, feature_clusters=list(clusters.values()), random_state=0).fit(X, y)
    used = [{each.feature for each in conditions} for conditions in model.rules_.conditions]
    assert all(len({clusters[name] for name in names}) == len(names) for names in used)
    assert max(map(len, used)) == 4 and model.score(X, y) > 0.97


@pytest.mark.parametrize("name", ["mixed", "splice", "vehicle", "zoo"])
def test_the_printed_short_model_applied_by_hand_is_the_whole_model(name, mixed):
    X, y = mixed if name == "mixed" else (each[::4] for each in fg.load_dataset(name))
    few = fg.UCSClassifier(max_rules=7, random_state=0).fit(X, y).compact()
    new = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    *rules, fallback = few.format_rules().splitlines()
    starts = dict(each.rsplit(" ", 1) for each in fallback.split("votes: ")[1].split(", "))
    hundredths = pd.DataFrame({str(each): round(100 * float(starts[str(each)])) for each in few.classes_}, new.index)
    for line in rules:
        rule, vote = re.fullmatch(r"(.*)  \[vote ([\d.]+), .*", line).groups()
        hundredths[rule.split(" THEN ")[1]] += round(100 * float(vote)) * apply_by_hand(rule, new)
    np.testing.assert_array_equal(hundredths.idxmax(axis=1), few.predict(new).astype(str))
    np.testing.assert_allclose(softmax(hundredths.to_numpy() / 100, axis=1), few.predict_proba(new), atol=1e-6)
    assert len(rules) <= 7 and few.rules_.conditions.map(len).max() <= 4
    assert all(np.size(each.value) <= 3 for conditions in few.rules_.conditions for each in conditions)


@pytest.mark.parametrize("n_rows", [3000, 40_000])
def test_a_class_in_a_thin_tail_gets_its_exact_threshold(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    y = X[:, 2] > 2.58
    model = fg.UCSClassifier(random_state=0).fit(X, y)
    assert precision_score(y, model.predict(X)) > 0.97 and recall_score(y, model.predict(X)) == 1
    assert model.compact().score(X, y) == 1 and len(model.compact().rules_) <= 2


def test_a_column_of_many_idle_values_stays_out_and_thresholds_are_round():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"state": [f"s{i}" for i in rng.integers(51, size=3000)], "minutes": rng.normal(180, 50, 3000)})
    y = rng.random(3000) < np.where(X.minutes > 250, 0.6, 0.08)
    rules = fg.UCSClassifier(random_state=0).fit(X, y).compact().rules_
    assert len(rules) <= 3 and not rules.rule.str.contains("state").any() and "250" in rules.rule[0]


@pytest.mark.parametrize(("balanced", "p_spec"), [(True, None), (False, None), (False, 0.5)])
def test_probabilities_are_near_the_true_ones(balanced, p_spec):
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.2
    X = rng.normal(size=(6000, 4)) + y[:, None] * [1.2, 0, 0, 0]
    truth = expit(1.2 * X[3000:, 0] - 0.72 + (0 if balanced else np.log(0.25)))
    model = fg.UCSClassifier(balanced=balanced, p_spec=p_spec, random_state=0).fit(X[:3000], y[:3000])
    for each in model, model.compact():
        errors = pd.Series((given := each.predict_proba(X[3000:])[:, 1]) - truth)
        assert errors.groupby(given > np.median(given)).mean().abs().max() < 0.06
        assert p_spec or errors.abs().mean() < 0.1  # The paper's votes tell rows apart too little to come this near.


def test_groups_keep_replicates_from_making_it_sure_of_noise():
    rng, patients = np.random.default_rng(0), np.arange(600) // 6
    X, y = rng.normal(size=(100, 5))[patients] + rng.normal(0, 0.01, (600, 5)), patients % 2
    model = fg.UCSClassifier(random_state=0).fit(X, y, patients)
    assert model.predict_proba(rng.normal(size=(300, 5))).max(axis=1).mean() < 0.62


def test_splice_is_learned_although_it_has_sixty_text_columns():
    X, X_test, y, y_test = train_test_split(*fg.load_dataset("splice"), random_state=0)
    assert balanced_accuracy_score(y_test, fg.UCSClassifier(random_state=0).fit(X, y).predict(X_test)) > 0.93


def test_many_classes_of_several_niches_each_are_learned_as_a_forest_learns_them():
    rng = np.random.default_rng(1)
    niches = rng.integers(120, size=2400)
    X = (1.3 * rng.normal(size=(120, 8))[niches] + rng.normal(0, 0.6, (2400, 8))) @ rng.normal(size=(8, 14))
    X, X_test, y, y_test = train_test_split(X, niches % 24, random_state=0)
    forest = RandomForestClassifier(min_samples_leaf=2, random_state=0).fit(X, y)
    assert fg.UCSClassifier(random_state=0).fit(X, y).score(X_test, y_test) > forest.score(X_test, y_test) - 0.03


@pytest.mark.parametrize(("n_odd", "seed"), [(1, 0), (2, 1), (5, 0), (5, 1), (10, 2), (10, 3)])
def test_a_few_oddly_labelled_rows_spoil_neither_the_short_model_nor_the_probabilities(n_odd, seed):
    X, y = load_breast_cancer(return_X_y=True)
    y = np.where(np.isin(np.arange(len(y)), range(100, 100 + n_odd)), -1, y)
    model = fg.UCSClassifier(random_state=seed).fit(X, y)
    for each in model, model.compact():
        assert each.score(X, y) > 0.75 and (n_odd > 2 or each.predict_proba(X).max(axis=1).mean() > 0.9)


def test_many_small_classes_that_one_column_names_each_get_a_rule():
    y = np.arange(700) % 70
    X = pd.DataFrame({"a": [f"v{i}" for i in y]})
    assert fg.UCSClassifier(random_state=0).fit(X, y).compact().score(X, y) > 0.85


@pytest.mark.parametrize("limit", [{"max_conditions": 1}, {"feature_clusters": [0] * 13}])
def test_the_short_model_keeps_to_the_limits_on_a_rule(wine, limit):
    rules = fg.UCSClassifier(random_state=0, **limit).fit(*wine).compact().rules_
    assert {len({each.feature for each in conditions}) for conditions in rules.conditions} == {1}


def test_the_short_model_copes_with_tiny_classes_and_with_no_rule_worth_having():
    y = np.arange(60) // 3
    X = (y + np.random.default_rng(0).normal(0, 0.05, 60))[:, None]
    assert fg.UCSClassifier(random_state=0).fit(X, y).compact().score(X, y) > 0.8
    names = pd.DataFrame({"name": [f"n{i}" for i in range(30)]})
    assert len(fg.UCSClassifier(random_state=0).fit(names, np.arange(30) % 2).compact().predict(names)) == 30


@pytest.mark.parametrize("name", ["tournament_share", "crossover_rate", "mutation_rate"])
@pytest.mark.parametrize("value", [None, ""])
def test_a_rate_that_is_no_number_is_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be a number from 0 to 1"):
        fg.UCSClassifier(**{name: value}).fit(np.arange(20)[:, None], np.arange(20) % 2)
