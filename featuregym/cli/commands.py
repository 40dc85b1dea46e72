"""The commands. Options that only say how to read a table reach the reader through `read_options`."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Context, Option

from featuregym._base.errors import warnings_as_notes
from featuregym.cli import options as shared
from featuregym.cli.asking import ask
from featuregym.cli.running import INTERRUPTED, errors_as_messages, notice, working
from featuregym.cli.training import train

if TYPE_CHECKING:
    from featuregym.data.reading import Reading
    from featuregym.studies.problem import Problem

app = typer.Typer(
    help="Find the few columns of a labelled table that matter, and show why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def shortlist(
    context: Context,
    table: shared.Table,
    target: shared.Target = None,
    max_features: shared.MaxFeatures = None,
    costs: Annotated[Path | None, Option(metavar="FILE", help="A table of names and prices; 1 where absent.")] = None,
    max_cost: Annotated[float | None, Option(min=0, metavar="X", help="A cap on the sum of the prices.")] = None,
    adaptive: Annotated[
        float | None,
        Option(metavar="MEAN_COST", help="Measure row by row, at this mean price. The caps are then for one row."),
    ] = None,
    task: Annotated[
        str | None, Option(metavar="[classes|number]", help="What the label is. Default: as it looks.")
    ] = None,
    positive: shared.Positive = None,
    threshold: shared.Threshold = None,
    agent: shared.Agent = "learned",
    allow_pickle: shared.AllowPickle = False,
    vec_normalize: shared.VecNormalize = None,
    folds: shared.Folds = 5,
    seed: shared.Seed = 0,
    max_time: shared.MaxTime = None,
    as_json: shared.Json = False,
    out: shared.OutFolder = None,
    overwrite: shared.Overwrite = False,
    jobs: shared.Jobs = -1,
    keep: shared.Keep = None,
    use: shared.Use = None,
    drop: shared.Drop = None,
    group: shared.Group = None,
    no_group: shared.NoGroup = False,
    text: shared.Text = None,
    missing: shared.Missing = None,
    header_row: shared.HeaderRow = None,
    skip_row: shared.SkipRow = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    case: shared.Case = None,
    number_duplicates: shared.NumberDuplicates = False,
) -> None:
    """Find the few columns that predict a class or a number. Start here."""
    from featuregym.cli.printing import show_adaptive_study, show_shortlist_study
    from featuregym.data.reading.price_list import read_prices
    from featuregym.studies.shortlist_study import study_shortlist

    def prepare(reading: "Reading", problem: "Problem") -> Callable[..., Any]:
        problem = problem.for_task(task)
        kind, other = ("a number", "classes") if problem.is_number else ("classes", "number")
        notice(
            f"The label was taken as {kind}"
            + (f" (--task {other} overrides that)." if task is None and problem.y.dtype.kind in "fiu" else ".")
        )
        prices = (
            None if costs is None else read_prices(costs, reading.X, [*reading.left_out, str(reading.y.name)], decimal)
        )
        study: Callable[..., Any] = study_shortlist
        if adaptive is not None:
            from featuregym.studies.adaptive_study import study_adaptive

            study = partial(study_adaptive, mean_cost=adaptive)
        return partial(
            study,
            problem,
            agent=shared.agent_of(context),
            costs=prices,
            max_cost=max_cost,
            positive=positive,
            threshold=threshold,
        )

    _run_study(context, prepare, show_shortlist_study if adaptive is None else show_adaptive_study)


@app.command()
def select(
    context: Context,
    table: shared.Table,
    target: shared.Target = None,
    max_features: shared.MaxFeatures = None,
    agent: shared.Agent = "linear",
    allow_pickle: shared.AllowPickle = False,
    vec_normalize: shared.VecNormalize = None,
    matrix: Annotated[str, Option(metavar="[diagonal|full]", help="A full matrix can undo correlations.")] = "diagonal",
    folds: shared.Folds = 5,
    seed: shared.Seed = 0,
    max_time: shared.MaxTime = None,
    as_json: shared.Json = False,
    out: shared.OutFolder = None,
    overwrite: shared.Overwrite = False,
    jobs: shared.Jobs = -1,
    keep: shared.Keep = None,
    use: shared.Use = None,
    drop: shared.Drop = None,
    group: shared.Group = None,
    no_group: shared.NoGroup = False,
    text: shared.Text = None,
    missing: shared.Missing = None,
    header_row: shared.HeaderRow = None,
    skip_row: shared.SkipRow = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    case: shared.Case = None,
    number_duplicates: shared.NumberDuplicates = False,
) -> None:
    """Find the features under which k-means recovers the classes (R-EDML)."""
    from featuregym.cli.printing import show_metric_study
    from featuregym.studies.metric_study import study_metric

    with errors_as_messages():
        study = partial(study_metric, agent=shared.agent_of(context), matrix=matrix)
    _run_study(context, _of_classes(study), show_metric_study)


@app.command()
def rules(
    context: Context,
    table: shared.Table,
    target: shared.Target = None,
    max_features: shared.MaxFeatures = None,
    max_rules: Annotated[
        int | None, Option(min=1, metavar="N", help="A cap. Default: the fewest that do about as well, up to 20.")
    ] = None,
    folds: shared.Folds = 5,
    seed: shared.Seed = 0,
    max_time: shared.MaxTime = None,
    as_json: shared.Json = False,
    out: shared.OutFolder = None,
    overwrite: shared.Overwrite = False,
    jobs: shared.Jobs = -1,
    keep: shared.Keep = None,
    use: shared.Use = None,
    drop: shared.Drop = None,
    group: shared.Group = None,
    no_group: shared.NoGroup = False,
    text: shared.Text = None,
    missing: shared.Missing = None,
    header_row: shared.HeaderRow = None,
    skip_row: shared.SkipRow = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    case: shared.Case = None,
    number_duplicates: shared.NumberDuplicates = False,
) -> None:
    """Keep one feature from each of a few clusters, and learn rules (UCS)."""
    from featuregym.cli.printing import show_rule_study
    from featuregym.studies.rule_study import study_rules

    _run_study(context, _of_classes(partial(study_rules, max_rules=max_rules)), show_rule_study)


def _of_classes(study: Callable[..., Any]) -> Callable[..., Any]:
    from featuregym.data.labels import FOR_NUMBERS, holds_numbers

    def prepare(reading: "Reading", problem: "Problem") -> Callable[..., Any]:
        if problem.table and holds_numbers(problem.y):
            notice(f"Each different number of the label is taken as a class. {FOR_NUMBERS}")
        return partial(study, problem)

    return prepare


def _run_study(context: Context, prepare: Callable[..., Any], show: Callable[[Any], None]) -> None:
    from featuregym.data.reading.labelled import read_labelled
    from featuregym.kernels.threads import count_threads
    from featuregym.studies.problem import Problem

    given = context.params
    folder = given["out"] and Path(given["out"])
    with errors_as_messages():
        if folder:
            from featuregym.report.results import check_folder, write_results

            check_folder(folder, given["overwrite"])
        reading = read_labelled(given["table"], shared.read_options(context))
        notice(*reading.describe())
        problem = Problem(
            reading.X,
            reading.y,
            max_features=given["max_features"],
            keep=reading.keep or None,
            n_folds=given["folds"],
            groups=reading.groups,
            rows_are_independent=given["no_group"],
            seed=given["seed"],
            n_threads=count_threads(given["jobs"]),
        )
        conduct = prepare(reading, problem)
        with warnings_as_notes(), working("Searching", given["max_time"]) as monitor:
            study = conduct(monitor)
        notice(*study.notes)
    outcome = folder and f"The search was stopped, so nothing was written to {folder}."
    try:  # The files come first, because whoever reads our output may have gone.
        if folder and not study.interrupted:
            with errors_as_messages(f"Stopped before all the files were written to {folder}."), warnings_as_notes():
                outcome = write_results(
                    study, reading.describe() + study.notes, shared.command_line(context), folder, given["overwrite"]
                )
    finally:
        if given["as_json"]:
            print(json.dumps(study.summary()), flush=True)
        else:
            show(study)
    if outcome:
        notice(outcome)
    if study.interrupted:
        raise typer.Exit(INTERRUPTED)


@app.command()
def apply(
    context: Context,
    model: shared.Model,
    table: shared.Table,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .arff. Default: CSV on standard output."),
    ] = None,
    overwrite: shared.Overwrite = False,
    positive: shared.Positive = None,
    threshold: shared.Threshold = None,
    accept_unit: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Its unit is written otherwise, but its numbers mean the same. Repeatable."),
    ] = None,
    missing: shared.Missing = None,
    header_row: shared.HeaderRow = None,
    skip_row: shared.SkipRow = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    case: shared.Case = None,
    number_duplicates: shared.NumberDuplicates = False,
) -> None:
    """Add a model's prediction to a table, which needs only the selected columns."""
    from featuregym.storage import load
    from featuregym.storage.applying import apply_model
    from featuregym.storage.tables import check_target, write_csv, write_table

    with errors_as_messages():
        if out is not None:
            check_target(out, overwrite)
        fitted = load(shared.model_file(model))
        result, is_typed, notes = apply_model(
            fitted, table, shared.read_options(context), accept_unit or (), positive, threshold
        )
        notice(*notes)
        if out is None:
            write_csv(result, sys.stdout)
        else:
            write_table(result, out, overwrite, is_typed)


app.command()(ask)
app.command()(train)


@app.command()
def reproduce(
    paper: Annotated[str, Argument(help="r-edml or feature-clustering.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs are stored. The same command resumes.")],
    seeds: Annotated[int | None, Option(min=1, metavar="N", help="1 is a quick look. Default: 10 and 30.")] = None,
    jobs: shared.Jobs = -1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use a Dask cluster's workers.")] = None,
) -> None:
    """Run a paper's experiments, and set our figures beside the published ones."""
    from featuregym.cli.printing import show, table
    from featuregym.experiments.reproduction import reproduce as run_paper

    with errors_as_messages(f"Stopped. The finished runs are in {out}, and the same command carries on."):
        tables, measure, failures = run_paper(paper, out, seeds, jobs, scheduler, verbose=True)
    show(*(table(f"{name.capitalize()}: {measure}", list(text), text.to_numpy()) for name, text in tables.items()))
    if paper == "r-edml":
        show("The paper defines none of these methods exactly: they are our readings of it.")
    notice(f"The runs, tables, paired tests and a plot are in {out}.")
    if len(failures):
        notice(f"{len(failures)} run(s) failed, and are listed in failures.csv. The first: {failures.error[0]}")
        raise typer.Exit(1)
