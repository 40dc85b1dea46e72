"""The `featuregym` command. It parses and prints; libraries load only once a command runs."""

import gc
import sys
from io import TextIOWrapper

from featuregym.cli.commands import app


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, TextIOWrapper):
        # A file or a pipe gets UTF-8 whatever the locale, so that no name is lost; a terminal gets what it can show.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # Libraries make many lasting objects as they load. Searching those for garbage, then and again at exit,
    # is a good part of a short run.
    gc.set_threshold(100_000)
    try:
        app(prog_name="featuregym")
    finally:
        gc.freeze()
