"""Tables with a planted answer."""

import numpy as np
import pandas as pd

from featuregym.data.sampling import Seed, make_rng


def make_cube(random_state: Seed = None) -> tuple[pd.DataFrame, pd.Series]:
    """Return the R-EDML paper's Cube: 210 rows in [0, 1], with 3 real and 10 fake features.

    Each of the 3 classes sits at its own corner of a cube whose axes are `real_0` to `real_2`, so
    any two of them tell the classes apart. `fake_0` to `fake_9` are uniform noise. Rows and columns
    are shuffled.

    Examples
    --------
    >>> X, y = make_cube(random_state=0)
    >>> X.shape, sorted(X.filter(like="real"))
    ((210, 13), ['real_0', 'real_1', 'real_2'])
    """
    rng = make_rng(random_state)
    labels = rng.permutation(np.repeat(np.arange(3), 70))
    values = np.hstack([np.eye(3)[labels] + rng.normal(0, 0.12, (210, 3)), rng.random((210, 10))])
    values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    names = [f"real_{i}" for i in range(3)] + [f"fake_{i}" for i in range(10)]
    return pd.DataFrame(values, columns=names).iloc[:, rng.permutation(13)], pd.Series(labels, name="class")
