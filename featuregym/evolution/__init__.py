"""jDE, and the metric matrices that it evolves."""
