"""What the benchmarks share: a stopwatch, and Markdown tables on standard output."""

from time import perf_counter


def timed(job, seconds=0.5):
    """Return the quickest of as many runs of `job` as fit in `seconds` (at least one), and its result."""
    best, stop = float("inf"), perf_counter() + seconds
    while best == float("inf") or perf_counter() < stop:
        start = perf_counter()
        result = job()
        best = min(best, perf_counter() - start)
    return best, result


def header(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )
