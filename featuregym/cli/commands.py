"""The commands and their options."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from featuregym.cli.running import INTERRUPTED, errors_as_messages, working

app = typer.Typer(
    help="Find the few columns of a labelled table that matter, and show why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _commands() -> None:
    pass


@app.command()
def select(
    table: Annotated[str, Argument(help="A file, or a bundled name such as wine.")],
    target: Annotated[str | None, Option(help="The label's column.")] = None,
    max_features: Annotated[int | None, Option(min=1, help="The most features to keep.")] = None,
    agent: Annotated[str | None, Option(help="The agent that searches.")] = None,
    folds: Annotated[int, Option(min=0, help="Folds for the held-out score; 0 for none.")] = 5,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the features under which k-means recovers the classes (R-EDML)."""
    from featuregym.cli.printing import show_metric_study
    from featuregym.data import DATASETS, load_dataset, read_table
    from featuregym.selection.held_out import Problem
    from featuregym.selection.metric_study import study_metric
    from featuregym.selection.redml import REDML

    with errors_as_messages():
        bundled = table.lower() in DATASETS and not Path(table).is_file()
        X, y = load_dataset(table) if bundled else read_table(table, target)
        search = REDML(max_features) if agent is None else REDML(max_features, agent=agent)
        with working("Searching") as monitor:
            study = study_metric(Problem(X, y, folds, seed=seed, n_threads=2), search, monitor)
    if as_json:
        print(json.dumps(study.summary()))
    else:
        show_metric_study(study)
    if study.interrupted:
        raise typer.Exit(INTERRUPTED)


@app.command()
def rules(
    table: Annotated[str, Argument(help="A file, or a bundled name such as wine.")],
    target: Annotated[str | None, Option(help="The label's column.")] = None,
    max_features: Annotated[int | None, Option(min=1, help="The most features to keep.")] = None,
    folds: Annotated[int, Option(min=0, help="Folds for the held-out score; 0 for none.")] = 5,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Keep one feature from each of a few clusters of similar ones, and learn rules (UCS)."""
    from featuregym.cli.printing import show_rule_study
    from featuregym.data import DATASETS, load_dataset, read_table
    from featuregym.selection.held_out import Problem
    from featuregym.selection.rule_study import study_rules

    with errors_as_messages():
        bundled = table.lower() in DATASETS and not Path(table).is_file()
        X, y = load_dataset(table) if bundled else read_table(table, target)
        with working("Learning rules") as monitor:
            study = study_rules(Problem(X, y, folds, seed=seed, n_threads=2), max_features, None, monitor)
    if as_json:
        print(json.dumps(study.summary()))
    else:
        show_rule_study(study)
    if study.interrupted:
        raise typer.Exit(INTERRUPTED)
