"""Every example in the README, the docs and the notebooks runs."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import featuregym as fg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order_and_its_links_lead_somewhere(page, tmp_path, monkeypatch, cli, run_python):
    """Python blocks share one process. Commands run too, but for the whole grids, which the runner's tests cover."""
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text):
        assert (page.parent / link).exists(), link

    monkeypatch.chdir(tmp_path)
    X, y = fg.load_dataset("wine")
    X.assign(batch=X.index % 10, grape=y).to_csv("lab.csv", index=False)
    X.to_csv("new.csv", index=False)
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    for line in re.findall(r"^featuregym ((?!reproduce).*)$", commands, re.MULTILINE):
        assert cli(*shlex.split(line, comments=True)).exit_code == 0, line
    if blocks := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        result = run_python("-c", "\n".join(blocks))
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_saved_with_its_pictures_and_runs_without_warnings(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)

    def outputs():
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    assert any("image/png" in output.get("data", {}) for output in outputs())
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert not [output.text for output in outputs() if output.get("name") == "stderr"]
