"""How good a set of features is: k-means and its objectives, entropies, and the test against noise."""
