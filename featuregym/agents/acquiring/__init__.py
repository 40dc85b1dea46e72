"""Learn what to measure next on a row, when to stop, and what to answer. Nothing here needs torch."""
