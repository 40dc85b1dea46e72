"""Programs that follow a released manual keep working.

`fixtures/v1/manual` holds the examples of 0.1.0's README, docs and notebooks, apart from today's docs.
"""

from hashlib import sha256
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "fixtures/v1"


def test_the_released_fixtures_are_as_they_were_released():
    """If this fails, restore the files: users hold programs and models like them."""
    files = sorted(path for path in RELEASED.rglob("*") if path.is_file())
    digest = sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    assert digest == "36cfeedfc3b2ceb94fbbaaf0c86bd3ce88388dbd8a69d9b2c235647a4fbd9a87"


@pytest.mark.parametrize("page", sorted(RELEASED.glob("manual/*")), ids=lambda page: page.stem)
def test_the_released_examples_still_run(page, run_examples):
    assert run_examples(page.read_text("utf-8")) > 0
