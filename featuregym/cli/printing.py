"""Results as terminal tables. Users' text is never read as markup or as escape codes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featuregym._base.text import listing, printable

if TYPE_CHECKING:
    from featuregym.studies.adaptive_study import AdaptiveStudy
    from featuregym.studies.metric_study import MetricStudy
    from featuregym.studies.rule_study import RuleStudy
    from featuregym.studies.shortlist_study import ShortlistStudy
    from featuregym.studies.study import Comparison, Study

_WIDTH_IN_A_FILE = 120


def show(*parts: Table | str) -> None:
    """Print tables and sentences to standard output."""
    console = Console()
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    for part in parts:
        if isinstance(part, str):
            console.print(Text(printable(part)), soft_wrap=True)
        else:
            console.print(part)
            console.print()


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Return a table whose numbers have three decimals."""
    result = Table(title=Text(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False)
    result.min_width = len(title)
    for column in columns:
        result.add_column(Text(column), overflow="fold")
    for row in rows:
        cells = ("" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row)
        result.add_row(*(Text(printable(cell)) for cell in cells))
    return result


def comparisons(study: Study, extra: Mapping[str, Callable[[Comparison], float]] = {}) -> Table:
    """Return each method's scores, with any `extra` columns."""
    rows = [
        (method, len(each.features), each.score, *(score(each) for score in extra.values()), each.held_out_score)
        for method, each in study.comparisons.items()
    ]
    return table(
        f"Beside the baselines, by {study.measure.name}", ["", "Features", "Rows seen", *extra, "Held out"], rows
    )


def show_study(study: Study, *tables: Table, terms: Sequence[str] = ()) -> None:
    """Print a command's own tables between any warning of a leak and the verdict."""
    leak = [study.leak_warning(), ""] if study.leaks else []
    selected = f"Selected: {', '.join(map(str, study.features))}"
    show(*leak, *tables, *study.glossary(), *terms, "", selected, study.conclusion())


def show_shortlist_study(study: ShortlistStudy) -> None:
    """Print the columns by what they add, the held-out score of each size, and the verdict."""
    prices, before = study.model.costs, 0.0
    steps = []
    for name, score in study.contributions:
        steps.append([name, f"{score - before:+.3f}", score, *([] if prices is None else [f"{prices.get(name, 1):g}"])])
        before = score
    titles = ["Column", "Adds", "So far", *["Price"] * (prices is not None)]
    tables = [table("The shortlist, by how well neighbours predict the rows seen (0 to 1)", titles, steps)]
    if study.verdict is None:
        return show_study(study, *tables, comparisons(study))
    further, rows = list(study.further_measures()), []
    for each in study.held_out_table.to_dict("records"):
        adds = (
            study.ranked[each["n_features"] - 1]
            if each["method"].startswith("Top ") and each["n_features"] <= 10
            else ""
        )
        span = f"{each['low']:.3f} to {each['high']:.3f}" if each["n_features"] else ""
        measures = (f"{each[name]:.4g}" if study.problem.is_number else each[name] for name in further)
        rows.append([each["method"], each["n_features"], each["score"], span, *measures, adds])
    titles = ["", "Columns", study.measure.name, "95% interval", *further, "Next column"]
    return show_study(study, *tables, table("On held-out rows", [name[:1].upper() + name[1:] for name in titles], rows))


def show_adaptive_study(study: AdaptiveStudy) -> None:
    """Print the commonest paths, held-out accuracy against the mean price, and the verdict."""
    paths = [(f"{each.share:.1%}", " → ".join(map(str, each.columns)), each.answers_in_words()) for each in study.paths]
    tables = [table("The commonest paths, on the rows seen", ["Rows", "Measured, in order", "Their answers"], paths)]
    if len(study.curves):
        rows = [
            (
                "*" * (each.budget == study.model.mean_cost),
                each.method,
                f"{each.mean_cost:.3g}",
                each.score,
                f"{each.low:.3f} to {each.high:.3f}",
            )
            for each in study.curves.itertuples()
        ]
        titles = ["", "", "Mean price", study.measure.name.capitalize(), "95% interval"]
        tables.append(table("On held-out rows, under several budgets (* the one asked for)", titles, rows))
    show_study(study, *tables, comparisons(study))


def show_metric_study(study: MetricStudy) -> None:
    """Print the front, the baselines and the verdict."""
    rows = [
        (
            "*" if size == len(study.features) else "",
            size,
            score,
            ", ".join(f"{name} ({weight:.2g})" for name, weight in zip(features, weights, strict=True)),
        )
        for size, features, weights, score in study.model.front_.itertuples(index=False)
    ]
    title = "The best set of each size, on rows that the search saw (* chosen)"
    front = table(title, ["", "Size", study.measure.name, "Features (weights)"], rows)
    show_study(
        study,
        front,
        comparisons(study, {"Plain F, rows seen": study.plain_f}),
        terms=["Plain F, the R-EDML paper's measure, is ARI without its correction for chance."],
    )


def show_rule_study(study: RuleStudy) -> None:
    """Print the clusters, the compact rules, the baselines and the verdict."""
    clusters = study.model[0].clusters_
    used = clusters[clusters.chosen.map(bool)]
    rows = [(listing(chosen), listing(others, 8)) for chosen, others in used.itertuples(index=False)]
    rules = [
        (each.rule, f"{each.vote:.2f}", each.support, f"{each.low:.2f} to {each.high:.2f}")
        for each in study.rules.itertuples()
    ]
    show_study(
        study,
        table(f"The {len(used)} chosen clusters, of {len(clusters)}", ["Chosen", "Stand-ins from its cluster"], rows),
        table(
            "The whole model: each rule that matches adds its vote, and the class with the most wins",
            ["Rule", "Vote", "Rows", "Precision"],
            [*rules, (study.fallback, None, None, None)],
        ),
        comparisons(study),
        terms=["Precision is how often a rule alone is right: a 95% interval that allows for its having been chosen."],
    )
