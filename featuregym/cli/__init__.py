"""The `featuregym` command. It parses and prints; libraries load only once a command runs."""

from featuregym.cli.commands import app


def main() -> None:
    """Run the command line."""
    app(prog_name="featuregym")
