"""Tables in: files, bundled sets, generators, and their encoding to arrays."""

from featuregym.data.bundled import DATASETS, load_dataset
from featuregym.data.generators import make_cube, make_table
from featuregym.data.reading import read_table

__all__ = ["DATASETS", "load_dataset", "make_cube", "make_table", "read_table"]
