"""What `--out` writes."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from matplotlib.figure import Figure

from featuregym._base.files import check_writable, writing
from featuregym.agents.policy import Policy
from featuregym.report.agent_plots import plot_learning_curve
from featuregym.report.page import render_report
from featuregym.storage import save
from featuregym.studies.study import Study

FILES = ("model.fgm", "result.json", "report.html")


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds an earlier result or cannot be written to, before any time is spent."""
    for name in FILES:
        check_writable(folder / name, overwrite)


def write_results(study: Study, notes: list[str], command: str, folder: Path, overwrite: bool) -> str:
    """Write the three files, the model first, and return a sentence that says what was written."""
    with ExitStack() as drafts:
        model, result = (drafts.enter_context(writing(folder / name, overwrite)) for name in FILES[:2])
        save(study.model, model)
        result.write_text(json.dumps(study.summary() | {"notes": notes, "command": command}, indent=1), "utf-8")
    page = folder / FILES[2]
    try:
        if overwrite:
            page.unlink(missing_ok=True)  # It describes the model that has just been replaced.
        with writing(page, overwrite) as draft:
            draft.write_text(render_report(study, notes, command), "utf-8")
    except Exception as error:
        return f"Wrote model.fgm and result.json to {folder}. The report could not be drawn: {error!r}"
    return f"Wrote model.fgm, result.json and report.html to {folder}."


def checkpoint_writer(path: Path, overwrite: bool) -> Callable[[Policy], None]:
    """Return a function that saves a policy in training to `path`, and its learning curve beside it."""
    picture = path.with_name(f"{path.name}.png")
    for each in path, picture:
        check_writable(each, overwrite)

    def write(policy: Policy) -> None:
        save(policy, path, overwrite=True)
        figure = Figure(figsize=(7, 4), layout="constrained")
        plot_learning_curve(policy, figure.subplots())
        with writing(picture, overwrite=True) as draft:
            figure.savefig(draft)

    return write
