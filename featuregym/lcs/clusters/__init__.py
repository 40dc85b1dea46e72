"""Feature dissimilarity, feature clusters and their representatives."""
