"""Draw the README's picture."""

from pathlib import Path

from matplotlib.figure import Figure

import featuregym as fg
from featuregym.report import plot_front, plot_rows

X, y = fg.load_dataset("wine")
figure = Figure(figsize=(10, 3.3), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=(2, 3))
model = fg.REDML(max_features=4, random_state=0).fit(X, y)
plot_front(model, left).set_title("Wine: ARI with the best 1 to 4 of 13 columns", size=9)
plot_rows(model, X, y, right)
figure.savefig(Path(__file__).with_name("wine.png"), dpi=90)
