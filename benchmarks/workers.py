"""How the runner scales: one worker, two, and two behind a Dask scheduler on loopback."""

from dataclasses import replace
from tempfile import TemporaryDirectory

from distributed import LocalCluster
from timing import header, row, timed

from featuregym.experiments import feature_clustering_paper
from featuregym.experiments.runner import Run, run_grid

N_EMPTY = 2000


def seconds(grid, **workers):
    def run(runs):
        with TemporaryDirectory() as folder:
            return run_grid(replace(grid, runs=runs), folder, **workers).runs

    run(grid.runs[::20])  # Workers load their libraries once; a real grid runs for many minutes.
    return timed(lambda: run(grid.runs), 0)


if __name__ == "__main__":
    paper = feature_clustering_paper.grid(1)
    paper = replace(paper, runs=[run for run in paper.runs if not run.method.startswith("default")])
    empty = replace(paper, runs=[Run("", "", 0, i) for i in range(N_EMPTY)], job=lambda run: (dict, ()))
    (one, runs), (two, again) = seconds(paper, n_jobs=1), seconds(paper, n_jobs=2)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        dask, remote = seconds(paper, scheduler=cluster.scheduler_address)
        overhead = seconds(empty, scheduler=cluster.scheduler_address)[0] / N_EMPTY
    header(f"One seed of the second paper's grid ({len(runs)} runs)", "What", "Measured")
    row("One worker", f"{one:.1f} s")
    row("Two workers", f"{two:.1f} s, {one / two:.2f}x")
    row("Two Dask workers", f"{dask:.1f} s, {dask / two - 1:+.0%} on two local ones")
    row("Scores are identical", runs.score.equals(again.score) and runs.score.equals(remote.score))
    row("Dask's overhead a run", f"{1000 * overhead:.1f} ms")
    row("Mean run", f"{1000 * runs.seconds.mean():.0f} ms")
    row("Workers that one scheduler keeps busy", f"about {runs.seconds.mean() / overhead:.0f}")
