"""Carry out many runs, locally or on Dask, storing each as it ends."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import ThreadpoolController

from featuregym._base.errors import InputError, warn
from featuregym._base.files import FilePath, writing
from featuregym._base.monitor import monitoring
from featuregym._base.text import listing

RESULTS, SETTINGS, FAILURES = "results.csv", "settings.json", "failures.csv"


class Run(NamedTuple):
    """What identifies a row of `results.csv`."""

    dataset: str
    method: str
    seed: int
    fold: int


@dataclass(frozen=True)
class Grid:
    """An experiment.

    Attributes
    ----------
    settings : dict
        Everything that shapes the scores. A folder made with other settings is refused.
    measures : sequence of str
        The columns that a run fills.
    job : callable
        Given a `Run`, returns a function and its arguments; calling that, on any worker, gives the measures.
    """

    settings: Mapping[str, Any]
    runs: Sequence[Run]
    measures: Sequence[str]
    job: Callable[[Run], tuple[Callable[..., dict[str, float]], tuple]]


class Results(NamedTuple):
    """A row for each finished run, in the grid's order, and one with the `error` of each that failed."""

    runs: pd.DataFrame
    failures: pd.DataFrame


def run_grid(
    grid: Grid, out: FilePath, n_jobs: int | None = -1, scheduler: str | None = None, verbose: bool = False
) -> Results:
    """Carry out the runs that `out` does not hold yet. A failed run is tried again on the next call."""
    folder, columns = Path(out), [*Run._fields, *grid.measures, "seconds"]
    with _workers(scheduler):
        release = _claim(folder, grid.settings, columns)
        done = _read_runs(folder / RESULTS)
        pending, failures = [run for run in grid.runs if run not in done], []
        if release and pending:
            raise InputError(f"{folder} was begun by featuregym {release}, whose scores may differ. Use a new folder.")
        if release:
            warn(f"These are the scores that featuregym {release} stored in {folder}. To run again, use a new folder.")
        # Dask would keep a large argument on one worker, and lose it with that worker. It leaves a tuple alone.
        calls = (delayed(_attempt)((run, *grid.job(run))) for run in pending)
        # A longer queue hides Dask's latency. Locally it makes loky's manager thread crash on Ctrl-C.
        workers, ahead = (-1, "4*n_jobs") if scheduler else (n_jobs, "2*n_jobs")
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, pre_dispatch=ahead)
        with (
            (folder / RESULTS).open("a", newline="", encoding="utf-8") as stream,
            monitoring(f"{len(pending):,} runs to do", verbose) as monitor,
        ):
            for run, measured, error in parallel(calls):
                if error:
                    failures.append((*run, error))
                else:
                    done[run] = [*run, *(measured.get(name, "") for name in columns[len(run) :])]
                    csv.writer(stream, lineterminator="\n").writerow(done[run])
                    stream.flush()
                monitor.advance(1 / len(pending))

    with writing(folder / RESULTS, overwrite=True) as draft, draft.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerows([columns, *(done[run] for run in grid.runs if run in done)])
    failed = pd.DataFrame(sorted(failures), columns=[*Run._fields, "error"])
    (folder / FAILURES).unlink(missing_ok=True)
    if failures:
        failed.to_csv(folder / FAILURES, index=False)
    names = {"dataset": str, "method": str}
    runs = pd.read_csv(folder / RESULTS, converters=names)
    return Results(runs, failed)


@contextmanager
def _workers(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise ImportError(
            "A scheduler needs Dask. Install the extra: pip install 'featuregym[dask]', or '.[dask]' in a clone."
        ) from error
    with Client(scheduler, timeout=10), parallel_config("dask", wait_for_workers_timeout=600):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _attempt(task: tuple) -> tuple[Run, dict[str, float], str]:
    run, function, arguments = task
    start = perf_counter()
    try:
        with _thread_pools().limit(limits=1):  # So that a score cannot depend on how many workers share a machine.
            return run, function(*arguments) | {"seconds": round(perf_counter() - start, 4)}, ""
    except Exception as error:
        return run, {}, f"{type(error).__name__}: {error}"


def _claim(folder: Path, settings: Mapping[str, Any], columns: list[str]) -> str | None:
    """Start a new folder, or check that an old one belongs to this experiment. Return its release, if not ours."""
    wanted = json.loads(json.dumps({**settings, "columns": columns}))
    release = None
    if (folder / SETTINGS).exists():
        found = json.loads((folder / SETTINGS).read_text("utf-8"))
        if found.get("version") != wanted.get("version"):
            release, found = found.get("version"), _as_today(found, wanted)
        if changed := sorted(name for name in {*found, *wanted} if found.get(name) != wanted.get(name)):
            raise InputError(f"{folder} was made with other settings ({listing(changed)}). Choose another folder.")
    elif folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} already holds files that are not from this experiment. Choose another folder.")
    else:
        with writing(folder / SETTINGS, overwrite=False) as draft:
            draft.write_text(json.dumps(wanted, indent=1), "utf-8")
    if not (folder / RESULTS).exists():
        with writing(folder / RESULTS, overwrite=False) as draft:
            draft.write_text(",".join(columns) + "\n", "utf-8")
    return release


def _as_today(found: Any, wanted: Any, key: str = "") -> Any:
    """Return another release's settings, without the differences that the upgrade alone explains."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        # A setting that the folder lacks is younger than it. Its other tables or methods would be lost in rewriting it.
        others = found if key in ("tables", "methods") else {}
        return others | {
            name: _as_today(found[name], each, name) if name in found else each for name, each in wanted.items()
        }
    if not (isinstance(found, str) and isinstance(wanted, str)):
        return found
    if "<lambda>" in found:
        return None  # Its code cannot be compared.
    then, now = (re.sub(r"featuregym[\w.]*\.", "", each) for each in (found, wanted))
    is_old_default = key.endswith("tolerance") and (found, wanted) == ("0.01", "None")
    return wanted if then == now or is_old_default or key.startswith(("version", "code")) else found


def _read_runs(path: Path) -> dict[Run, list[Any]]:
    """Return the stored rows. A line that a kill cut short is removed."""
    with path.open("rb+") as stream:
        stream.truncate(stream.read().rfind(b"\n") + 1)
    with path.open(newline="", encoding="utf-8") as text:
        _, *rows = csv.reader(text)
    return {Run(row[0], row[1], int(row[2]), int(row[3])): row for row in rows if row}
