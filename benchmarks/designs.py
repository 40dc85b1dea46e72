"""Tables in which the label has nothing to do with the columns, or a known little."""

import numpy as np
import pandas as pd


def table(values, labels, **more):
    return pd.DataFrame(values).add_prefix("x").assign(**more, label=np.asarray(labels, int))


def plain(rng, n_rows=60, width=6):
    return table(rng.normal(size=(n_rows, width)), rng.permutation(n_rows) % 2)


def minority(rng):
    return table(rng.normal(size=(100, 6)), rng.permutation(100) < 6)


def oversampled(rng):
    rows = plain(rng).assign(label=(np.arange(60) < 10).astype(int))
    return pd.concat([rows, rows.iloc[rng.integers(10, size=40)]])


def replicates(rng):
    patient = np.arange(90) // 3
    values = rng.normal(size=(30, 6))[patient] + rng.normal(0, 0.1, (90, 6))
    return table(values, rng.permutation(30)[patient] % 2, patient_id=patient)


def shifted(rng):
    rows = plain(rng, 120, 20)
    return rows.assign(x0=rows.x0 + rows.label)


def paired(rng):
    """Half of each column's variance belongs to the patient."""
    patient, labels = np.divmod(np.arange(120), 2)
    values = (rng.normal(size=(60, 20))[patient] + rng.normal(size=(120, 20))) / 2**0.5
    values[:, 0] += labels
    return table(values, labels, patient_id=patient)


NOISE = {
    "plain": plain,
    "6% minority": minority,
    "12 rows": lambda rng: plain(rng, 12),
    "one column of three values": lambda rng: table(rng.integers(3, size=(60, 1)), rng.permutation(60) % 2),
    "rows copied": lambda rng: pd.concat([plain(rng, 40)] * 2),
    "a class oversampled": oversampled,
    "replicates with an id": replicates,
}
SIGNAL = {"a shift of one standard deviation": shifted, "the same, paired": paired}
