"""One command for each paper: run its grid, then set our figures beside its own."""

from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from featuregym._base.checks import check_count, look_up
from featuregym._base.files import FilePath, writing
from featuregym.experiments.runner import run_grid
from featuregym.experiments.statistics import paired_tests
from featuregym.report.paper_plots import plot_against_paper

PAPERS = {"r-edml": "redml_paper", "feature-clustering": "feature_clustering_paper"}


class Reproduction(NamedTuple):
    """For each table, its summary as text; what the scores measure; and the runs that failed."""

    tables: dict[str, pd.DataFrame]
    measure: str
    failures: pd.DataFrame


def reproduce(
    paper: str,
    out: FilePath,
    n_seeds: int | None = None,
    n_jobs: int = -1,
    scheduler: str | None = None,
    verbose: bool = False,
) -> Reproduction:
    """Write `results.csv`, `summary.csv`, `tests.csv`, `tables.md` and `scores.png` to `out`."""
    protocol: Any = import_module(f"featuregym.experiments.{look_up('paper', paper, PAPERS)}")
    n_seeds = protocol.N_SEEDS if n_seeds is None else check_count("n_seeds", n_seeds)
    runs, failures = run_grid(protocol.grid(n_seeds), out, n_jobs, scheduler, verbose)
    if runs.empty:
        return Reproduction({}, protocol.MEASURE, failures)
    summary = protocol.summarise(runs)
    parts = dict(list(summary.groupby("dataset", sort=False)))
    tables = {name: _as_text(part) for name, part in parts.items()}

    figure = Figure(figsize=(11, 6.5), layout="constrained")
    for ax, (name, part) in zip(figure.subplots(2, 2).flat, parts.items(), strict=False):
        plot_against_paper(part, ax).set(title=name.capitalize(), xlabel=protocol.MEASURE)
        ax.get_legend().remove()
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    writers = {
        "summary.csv": lambda path: summary.to_csv(path, index=False),
        "tests.csv": lambda path: paired_tests(*protocol.comparable(runs)).to_csv(path, index=False),
        "tables.md": lambda path: path.write_text("\n".join(map(_markdown, tables.items())), "utf-8"),
        "scores.png": lambda path: figure.savefig(path, dpi=90),
    }
    for name, write in writers.items():
        with writing(Path(out, name), overwrite=True) as draft:
            write(draft)
    return Reproduction(tables, protocol.MEASURE, failures)


def _as_text(summary: pd.DataFrame) -> pd.DataFrame:
    text = summary.drop(columns=["dataset", "margin"])
    for name in text.columns[1:]:
        style = "{:.1f}" if "features" in name else "{:.3f}"
        text[name] = ["" if pd.isna(value) else style.format(value) for value in text[name]]
    text["score"] += ["" if pd.isna(each) else f" ± {each:.3f}" for each in summary.margin]
    return text.rename(columns={"score": "ours"})


def _markdown(named: tuple[str, pd.DataFrame]) -> str:
    name, text = named
    rows = [list(text), ["---"] * text.shape[1], *text.to_numpy().tolist()]
    return f"### {name.capitalize()}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)
