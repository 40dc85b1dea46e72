"""k-means and the F-measure: the scoring kernels."""

from featuregym.clustering.objectives import f_measure
from featuregym.clustering.scoring import score_metrics

__all__ = ["f_measure", "score_metrics"]
