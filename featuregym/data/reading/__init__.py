"""Files to tables."""

from featuregym.data.reading.labelled import Reading, read_labelled, read_table
from featuregym.data.reading.options import ReadOptions

__all__ = ["ReadOptions", "Reading", "read_labelled", "read_table"]
