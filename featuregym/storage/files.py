"""`save` and `load`."""

from typing import Any

from featuregym._base.archive import open_archive, write_archive
from featuregym._base.files import FilePath
from featuregym.agents.policy import Policy, restore_policy
from featuregym.storage.estimators import Arrays, dump, restore


def save(model: Any, path: FilePath, overwrite: bool = False) -> None:
    """Write a fitted featuregym estimator, a pipeline of them, or a trained policy.

    The file holds JSON and arrays, and no training rows. It appears whole or not at all. Parameters that
    are objects, such as `AgentSelector`'s estimator or your own agent, are not stored.

    Parameters
    ----------
    model : estimator, Pipeline or Policy
    path : str or path
        By custom, models end in `.fgm` and policies in `.fgp`.
    overwrite : bool
        Replace a file that is there.

    Raises
    ------
    FileExistsError
        If there is a file at `path` and `overwrite` is false.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from featuregym import REDML, load_dataset
    >>> X, y = load_dataset("wine")
    >>> model = REDML(2, random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, path := pathlib.Path(folder, "model.fgm"))
    ...     load(path).score(X, y) == model.score(X, y)
    True
    """
    if isinstance(model, Policy):
        return model.save(path, overwrite)
    arrays: Arrays = {}
    return write_archive(path, dump(model, arrays, ""), arrays, overwrite)


def load(path: FilePath) -> Any:
    """Return what `save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path

    Raises
    ------
    InputError
        If the file is truncated, damaged, or from a newer release.
    """
    with open_archive(path) as (header, arrays):
        return (
            restore_policy(header, arrays)
            if header["kind"] == "Policy"
            else restore(header, arrays, "", header["version"])
        )
