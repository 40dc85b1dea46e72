"""What a command finds out: held-out scores, baselines and the verdict. Studies fit the public estimators."""
