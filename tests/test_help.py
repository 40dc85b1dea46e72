"""`help()` on a public name tells all, with no detour."""

import inspect
import re
from importlib import import_module

import gymnasium
import pytest
from sklearn.base import BaseEstimator

import featuregym as fg
from featuregym._base.docstrings import entries, split_sections
from featuregym.envs.acquisition.cases import make_cases
from featuregym.envs.acquisition.single import AcquisitionEnv
from featuregym.experiments.leaderboard import run_leaderboard, summarise_leaderboard

PACKAGES = [import_module(f"featuregym{name}") for name in ("", ".agents", ".data.reading", ".envs", ".report")]
ENVIRONMENTS = [
    gymnasium.envs.registration.load_env_creator(spec.entry_point)
    for spec in gymnasium.registry.values()
    if spec.namespace == "featuregym"
]
EXPORTED = [getattr(package, name) for package in PACKAGES for name in package.__all__]
PUBLIC = [*filter(callable, EXPORTED), *ENVIRONMENTS, run_leaderboard, summarise_leaderboard]
ESTIMATORS = [each for each in PUBLIC if inspect.isclass(each) and issubclass(each, BaseEstimator)]
KEYWORDS_GO_TO = dict.fromkeys(ENVIRONMENTS, fg.envs.SelectionEnv) | {fg.read_table: fg.data.reading.ReadOptions}
KEYWORDS_GO_TO[AcquisitionEnv] = make_cases


def named(each):
    return each.__name__


def parameters(function):
    if inspect.isclass(function) and (issubclass(function, Exception) or getattr(function, "_is_protocol", False)):
        return set()
    found = inspect.signature(function).parameters.values()
    return {each.name for each in found if each.kind is not each.VAR_KEYWORD} - {"self", "cls"}


def listed(public, heading):
    return set(entries(split_sections(public.__doc__).get(heading, "")))


def methods(kind):
    members = inspect.getmembers(kind, inspect.isroutine)
    ours = (each for name, each in members if (getattr(each, "__module__", "") or "").startswith("featuregym"))
    return [each for each in ours if not each.__name__.startswith("_")]


@pytest.mark.parametrize("public", PUBLIC, ids=named)
def test_every_parameter_is_listed(public):
    expected = parameters(public) | (parameters(KEYWORDS_GO_TO[public]) if public in KEYWORDS_GO_TO else set())
    assert {name for name in listed(public, "Parameters") if not name.startswith("**")} == expected


@pytest.mark.parametrize("kind", [*filter(inspect.isclass, PUBLIC)], ids=named)
def test_every_method_explains_its_parameters(kind):
    silent = {
        (method.__name__, name)
        for method in methods(kind)
        for name in parameters(method)
        if not re.search(rf"`{name}[`=]|\b{name}(, \w+)* :", method.__doc__ or "")
    }
    assert not silent and all(method.__doc__ for method in methods(kind))


@pytest.mark.parametrize("kind", ESTIMATORS, ids=named)
def test_every_fitted_attribute_is_listed(kind, wine):
    X, y = wine
    model = kind().fit(X.iloc[:, :3], X.proline if "Regressor" in kind.__name__ else y)
    fitted = {name for name in dir(model) if name.endswith("_") and not name.startswith("_")}
    assert listed(kind, "Attributes") == fitted


@pytest.mark.parametrize("public", PUBLIC, ids=named)
def test_no_reader_is_sent_to_a_class_that_is_not_public(public):
    texts = [public.__doc__, *(method.__doc__ or "" for method in methods(public) if inspect.isclass(public))]
    mentioned = set(re.findall(r"`(_?[A-Z]+[a-z]\w*|[A-Z_]{5,})[`.]", " ".join(texts)))
    from_libraries = {"ColumnTransformer", "ValueError"}
    assert mentioned <= {*map(named, PUBLIC), *(name for each in PACKAGES for name in each.__all__), *from_libraries}
