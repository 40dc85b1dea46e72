"""Programs that follow a released manual keep working.

`fixtures/v1/manual` holds the examples of 0.1.0's README, docs and notebooks, apart from today's docs.
`fixtures/v2/manual` holds those of 0.2.0's README and docs.
"""

import re
from hashlib import sha256
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DIGESTS = {
    "v1": "36cfeedfc3b2ceb94fbbaaf0c86bd3ce88388dbd8a69d9b2c235647a4fbd9a87",
    "v2": "6c02333939aa9fc073f471eedab8bd4d8deb08c74828b1d312fc83aa50f8809f",
}


def examples(page):
    return "\n".join(re.findall(r"^```(?:sh|python)\n.*?^```\n", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))


# A page whose examples are still those of today's manual is run with that.
TODAY = {examples(page) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PAGES = [page for page in sorted(ROOT.glob("tests/fixtures/v*/manual/*")) if examples(page) not in TODAY]


@pytest.mark.parametrize("version", DIGESTS)
def test_the_released_fixtures_are_as_they_were_released(version):
    """If this fails, restore the files: users hold programs and models like them."""
    files = sorted(path for path in (ROOT / "tests/fixtures" / version).rglob("*") if path.is_file())
    assert sha256(b"".join(path.read_bytes() for path in files)).hexdigest() == DIGESTS[version]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parents[1].name}-{page.stem}")
def test_the_released_examples_still_run(page, run_examples):
    assert run_examples(page.read_text("utf-8")) > 0
