"""UCS and its rules; feature dissimilarity and feature clusters."""
