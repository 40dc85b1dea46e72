"""Every example in the README, the docs and the notebooks runs."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order_and_its_links_lead_somewhere(page, run_examples):
    text = page.read_text("utf-8")
    for link, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    run_examples(text)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_saved_with_its_pictures_and_runs_without_warnings(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)

    def outputs():
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    assert any("image/png" in output.get("data", {}) for output in outputs())
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert not [output.text for output in outputs() if output.get("name") == "stderr"]
