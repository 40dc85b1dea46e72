"""How good a set of features is: k-means and its objectives, and entropies."""
