"""Options that several commands share."""

import shlex
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from featuregym._base.errors import InputError

if TYPE_CHECKING:
    from featuregym.data.reading.options import ReadOptions

Table = Annotated[str, Argument(help="A CSV, TSV, .data, ARFF, xlsx or parquet file, or a bundled name such as wine.")]
Model = Annotated[Path, Argument(help="A model.fgm, or the folder that holds it.")]
Target = Annotated[
    str | None, Option(metavar="COL", help="The label. Default: class, label, target, or the last column.")
]
MaxFeatures = Annotated[int | None, Option(min=1, metavar="N", help="The most features to keep.")]
Folds = Annotated[int, Option(min=0, metavar="N", help="Folds for the held-out score; 0 for none.")]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
OutFolder = Annotated[Path | None, Option(metavar="DIR", help="Write model.fgm, result.json and report.html here.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Jobs = Annotated[int, Option(metavar="N", help="Cores to use; -1 for all. The result does not depend on it.")]
Keep = Annotated[list[str] | None, Option(metavar="COL", help="A column that must be selected. Repeatable.")]
Use = Annotated[list[str] | None, Option(metavar="COL", help="Use a column that would be left out. Repeatable.")]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")]
Group = Annotated[
    str | None, Option(metavar="COL", help="Rows with the same value here share a fold. Default: an id that repeats.")
]
NoGroup = Annotated[bool, Option("--no-group", help="Take every row as independent, even exact copies.")]
MaxTime = Annotated[float | None, Option(min=0, metavar="S", help="Seconds for the searches, folds included.")]

Agent = Annotated[str, Option(metavar="NAME", help="The agent that searches, or a policy's or a model's file.")]
AllowPickle = Annotated[bool, Option("--allow-pickle", help="Trust an agent's .zip, which can run code as it loads.")]
VecNormalize = Annotated[Path | None, Option(metavar="FILE", help="The statistics that scaled that agent's training.")]

Positive = Annotated[str | None, Option(metavar="CLASS", help="Of two. Default: the one like yes, or the rarer.")]
Threshold = Annotated[
    float | None, Option(min=0, max=1, metavar="P", help="Predict the positive class from this probability.")
]

Text = Annotated[list[str] | None, Option(metavar="COL", help="A column of categories. Repeatable.")]
Missing = Annotated[list[str] | None, Option(metavar="MARK", help="Another mark of a missing cell. Repeatable.")]
HeaderRow = Annotated[int | None, Option(min=0, metavar="N", help="The row that names the columns; 0 for none.")]
SkipRow = Annotated[list[int] | None, Option(min=1, metavar="N", help="A row of the file to ignore. Repeatable.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="What separates cells: a character, tab or space.")]
Decimal = Annotated[str | None, Option(metavar="[.|,]", help="The decimal mark.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of a text file that is not UTF-8, UTF-16 or cp1252.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Case = Annotated[str | None, Option(metavar="[merge|keep]", help="Categories that differ only in letter case.")]
NumberDuplicates = Annotated[bool, Option("--number-duplicates", help="Call a second column x x_2.")]

_NO_EFFECT_ON_RESULTS = ("table", "out", "overwrite", "as_json", "jobs")


def read_options(context: Context) -> "ReadOptions":
    """Return those of a command's options that say how to read the table."""
    from featuregym.data.reading.options import ReadOptions

    given = context.params
    return ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions) if field.name in given})


def model_file(path: Path) -> Path:
    """Return a model's file, given that or its folder."""
    if not (path := path / "model.fgm" if path.is_dir() else path).exists():
        raise InputError(f"There is no model at {path}. A command writes one when it is given --out.")
    return path


def agent_of(context: Context) -> Any:
    """Return a command's agent: its name or file or, if it is a pickle that the user trusts, the model itself."""
    from featuregym.agents.player import load_model

    given = context.params
    if not given["agent"].lower().endswith(".zip"):
        return given["agent"]
    return load_model(given["agent"], given["allow_pickle"], given["vec_normalize"])


def command_line(context: Context) -> str:
    """Return the command that gives the same result again."""
    arguments = ["featuregym", str(context.info_name), context.params["table"]]
    for name, given in sorted(context.params.items()):
        if name not in _NO_EFFECT_ON_RESULTS and given is not None and given is not False:
            flag = f"--{name.replace('_', '-')}"
            for value in given if isinstance(given, list | tuple) else [given]:
                arguments += [flag] if value is True else [flag, str(value)]
    return shlex.join(arguments)
