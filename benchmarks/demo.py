"""R-EDML on the paper's four tables, beside the paper's figures."""

import numpy as np

import featuregym as fg
from featuregym.cli.printing import show, table

# Table: (the most features allowed here, the paper's mean number of features, the paper's F).
PAPER = {"wine": (3, 2.9, 0.899), "glass": (3, 1, 0.539), "vehicle": (2, 2.2, 0.445), "cube": (3, 2.4, 1.0)}

rows = []
for name, (cap, paper_size, paper_f) in PAPER.items():
    X, y = fg.load_dataset(name)
    model = fg.REDML(cap, tolerance=0, objective="f_measure", random_state=0).fit(X, y)
    kept = ", ".join(model.get_feature_names_out())
    rows.append((name, model.score_, paper_f, fg.f_measure(y, np.zeros(len(y))), str(paper_size), kept))
columns = ["Table", "Our F", "Paper's F", "One cluster", "Paper's size", "Our features"]
show(
    table("R-EDML: pairwise F-measure on the rows searched", columns, rows),
    "Where we miss the paper's F or need more features, docs/reproduction.md says why.",
    "For held-out scores: .venv/bin/featuregym select wine. To predict, as below: .venv/bin/featuregym shortlist wine",
)
