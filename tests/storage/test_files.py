import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import featuregym as fg
from featuregym._base import archive

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = {
    "redml": fg.REDML(3, keep=["town"], random_state=0),
    "edml": fg.EDML(n_generations=3, random_state=0),
    "ucs": fg.UCSClassifier(100, 2000, random_state=0),
    "clusters": fg.FeatureClusterSelector(2, random_state=0),
    "agent": fg.AgentSelector(max_features=2, random_state=0),
    "pipeline": make_pipeline(
        fg.FeatureClusterSelector(2, method=None, representative="relevance"),
        fg.UCSClassifier(100, 2000, random_state=0),
    ),
}


def outputs(model, X):
    methods = [name for name in ("predict", "predict_proba", "transform") if hasattr(model, name)]
    return {name: pd.DataFrame(getattr(model, name)(X)) for name in methods}


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as source:
        members = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(path, "w") as target:
        for name, content in members.items():
            target.writestr(name, change(content) if name == member else content)
    return path


def as_npy(array):
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=True)
    return stream.getvalue()


@pytest.fixture
def saved(tmp_path, mixed):
    fg.save(clone(KINDS["ucs"]).fit(*mixed), tmp_path / "m.fgm")
    return tmp_path / "m.fgm"


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_is_whole_and_predicts_exactly_as_before(tmp_path, mixed, kind, as_array):
    X, y = (mixed[0].to_numpy(), mixed[1].to_numpy(str)) if as_array else mixed
    model = clone(KINDS[kind]).set_params(**{"keep": [4]} if kind == "redml" else {}).fit(X, y)
    fg.save(model, tmp_path / "m.fgm")
    loaded = fg.load(tmp_path / "m.fgm")
    assert repr(loaded) == repr(model) and vars(loaded).keys() == vars(model).keys()
    for name, expected in outputs(model, X).items():
        pd.testing.assert_frame_equal(outputs(loaded, X)[name], expected, check_exact=True)
    for name in "front_", "history_", "rules_", "clusters_":
        if hasattr(model, name):
            pd.testing.assert_frame_equal(getattr(loaded, name), getattr(model, name))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*/*.fgm")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_each_format_version_still_open(path):
    """Never write these fixtures again: users hold files like them."""
    X = pd.read_csv(path.with_name("rows.csv"), keep_default_na=False, na_values=[""])
    expected = json.loads(path.with_name("outputs.json").read_text())[path.stem]
    for name, output in outputs(fg.load(path), X).items():
        wanted = pd.DataFrame(expected[name], columns=output.columns)
        pd.testing.assert_frame_equal(output, wanted, check_dtype=False, atol=1e-6)


def test_a_commands_model_of_format_version_2_still_reads_a_file_as_it_did(cli):
    folder = FIXTURES / "v2/result"
    found, expected = (
        pd.read_csv(each)
        for each in (io.StringIO(cli("apply", folder, folder / "table.csv").stdout), folder / "applied.csv")
    )
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*/*.fgp")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_policies_of_each_format_version_still_search(path):
    model = fg.REDML(3, agent=fg.load(path), n_generations=2, random_state=0)
    assert model.fit(*fg.load_dataset("cube")).score_ == 1


def test_an_earlier_file_is_kept_unless_asked_and_survives_a_failed_write(saved, monkeypatch):
    before, model = saved.read_bytes(), fg.load(saved).compact()
    with pytest.raises(FileExistsError):
        fg.save(model, saved)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(archive.np, "save", lambda *_, **__: 1 / 0)
        fg.save(model, saved, overwrite=True)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
    fg.save(model, saved, overwrite=True)
    assert len(fg.load(saved).rules_) == len(model.rules_)


@pytest.mark.parametrize("share", [0, 0.3, 0.99])
def test_a_truncated_file_says_so(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated"):
        fg.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header | {"version": archive.VERSION + 1},
        lambda header: header | {"kind": "NotYetInvented"},
        lambda header: header | {"parameters": header["parameters"] | {"not_yet_invented": 1}},
        lambda header: header | {"kind": "Policy", "agent": "not-yet-invented"},
    ],
)
def test_a_newer_file_says_so_and_is_not_called_damaged(saved, change):
    with pytest.raises(fg.InputError, match="newer featuregym") as error:
        fg.load(rewritten(saved, "header.json", lambda text: json.dumps(change(json.loads(text)))))
    assert "damaged" not in str(error.value).replace(str(saved), "")


def test_a_parameter_that_is_younger_than_a_file_takes_its_default(saved):
    def without_nu(text):
        header = json.loads(text)
        del header["parameters"]["nu"]
        return json.dumps(header)

    assert fg.load(rewritten(saved, "header.json", without_nu)).nu == fg.UCSClassifier().nu


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("rules/votes.npy", lambda _: as_npy(np.array([print], dtype=object))),
        ("rules/features.npy", lambda old: as_npy(np.load(io.BytesIO(old)) + 10**6)),
        ("levels/cuts.npy", lambda old: as_npy(np.zeros_like(np.load(io.BytesIO(old))))),
    ],
)
def test_pickles_and_arrays_that_would_send_a_kernel_astray_are_refused(saved, member, change):
    with pytest.raises(ValueError, match="damaged"):
        fg.load(rewritten(saved, member, change))


def test_a_flipped_bit_is_caught_by_the_checksum_before_an_array_is_parsed(saved):
    data = saved.read_bytes()
    saved.write_bytes(data.replace(b"'shape': (", b"'shape': [", 1))
    with pytest.raises(fg.InputError, match=r"damaged.*CRC"):
        fg.load(saved)
