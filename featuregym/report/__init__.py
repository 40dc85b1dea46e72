"""Plots and the HTML report. Each plot takes optional matplotlib axes, and returns the axes that it drew on."""

from featuregym.report.agent_plots import plot_leaderboard, plot_leads, plot_learning_curve
from featuregym.report.label_plots import plot_effect
from featuregym.report.metric_plots import plot_front, plot_rows, plot_weights
from featuregym.report.path_plots import plot_paths
from featuregym.report.rule_plots import plot_dissimilarity, plot_rule_coverage

__all__ = [
    "plot_dissimilarity",
    "plot_effect",
    "plot_front",
    "plot_leaderboard",
    "plot_leads",
    "plot_learning_curve",
    "plot_paths",
    "plot_rows",
    "plot_rule_coverage",
    "plot_weights",
]
