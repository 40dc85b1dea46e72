"""The tables that come with the package. `tables/CREDITS.md` names the people who made them."""

from importlib.resources import files

import pandas as pd

from featuregym._base.checks import unknown
from featuregym.data.generators import make_cube

DATASETS: tuple[str, ...] = ("glass", "wine", "vehicle", "sonar", "zoo", "mushroom", "cube")
DATASETS += ("segment", "spambase", "chess", "splice", "satimage", "concrete")


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the label of a bundled table.

    Parameters
    ----------
    name : str
        "glass", "wine", "vehicle", "sonar", "zoo", "mushroom", "cube", "segment", "spambase", "chess", "splice" or
        "satimage", whose labels are classes; or "concrete", whose label is a number.

    Examples
    --------
    >>> X, y = load_dataset("wine")
    >>> X.shape, y.nunique()
    ((178, 13), 3)
    """
    key = str(name).lower()
    if key not in DATASETS:
        raise unknown("data set", name, DATASETS)
    if key == "cube":
        return make_cube(random_state=0)
    with files("featuregym.data").joinpath(f"tables/{key}.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip", keep_default_na=False, na_values=[""])
    return frame.iloc[:, :-1], frame.iloc[:, -1]
