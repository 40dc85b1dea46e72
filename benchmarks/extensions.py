"""Past the papers: the full matrix and cluster-aware UCS, each beside the plain version."""

import warnings
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import header, row

import featuregym as fg

N_FEATURES = 4


def tables():
    bundled = {name: fg.load_dataset(name) for name in ("glass", "wine", "vehicle", "sonar", "zoo", "mushroom", "cube")}
    return bundled | {
        "breast cancer": load_breast_cancer(return_X_y=True, as_frame=True),
        "digits": load_digits(return_X_y=True, as_frame=True),
    }


def metrics(name, X, y, train, test):
    def held_out(model, columns):
        return adjusted_rand_score(y.iloc[test], model.predict(X.iloc[test][columns]))

    def fitted(matrix, columns, **more):
        start = perf_counter()
        model = fg.REDML(N_FEATURES, matrix=matrix, tolerance=0, random_state=0, **more)
        return model.fit(X.iloc[train][columns], y.iloc[train]), perf_counter() - start

    (diagonal, plain_time), (full, full_time) = fitted("diagonal", X.columns), fitted("full", X.columns)
    same, own = X.columns[diagonal.get_support()], X.columns[full.get_support()]
    filled = fitted("full", same, keep=list(same))[0]
    result = {"table": name, "Diagonal, seen": diagonal.score_}
    result["Diagonal again on its features, seen"] = fitted("diagonal", same, keep=list(same))[0].score_
    result["Full on its features, seen"] = filled.score_
    result |= {"Diagonal": held_out(diagonal, X.columns), "Full on its features": held_out(filled, same)}
    result["Full"] = held_out(full, X.columns)
    for peer, learner in ("NCA", NeighborhoodComponentsAnalysis(random_state=0)), ("LDA", LinearDiscriminantAnalysis()):
        pipeline = make_pipeline(StandardScaler(), learner, KMeans(y.nunique(), n_init=10, random_state=0))
        result[peer] = held_out(pipeline.fit(X.iloc[train][own], y.iloc[train]), own)
    return result | {"Full's time": full_time / plain_time}


def clustered_rules(name, X, y, train, test):
    warnings.simplefilter("ignore")  # A fold of Zoo may lack a class.
    seen, result = (X.iloc[train], y.iloc[train]), {"table": name}
    alike = fg.FeatureClusterSelector(1, max_evaluations=1, random_state=0).fit(*seen).labels_
    papers = fg.FeatureClusterSelector(method="kmedoids", dissimilarity="vi").fit(seen[0]).labels_
    for title, clusters in ("Plain", None), ("Clusters of alike features", alike), ("k-medoids clusters", papers):
        model = fg.UCSClassifier(feature_clusters=clusters, random_state=0).fit(*seen)
        result[title] = balanced_accuracy_score(y.iloc[test], model.predict(X.iloc[test]))
    return result


def report(title, job, names, n_repeats):
    jobs = (
        delayed(job)(name, X, y, *split)
        for name, (X, y) in tables().items()
        if name in names
        for seed in range(n_repeats)
        for split in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y)
    )
    means = pd.DataFrame(Parallel(-1)(jobs)).groupby("table", sort=False).mean()
    header(title, "Table", *means)
    for name, values in [*means.iterrows(), ("**Mean**", np.mean(means, axis=0))]:
        row(name, *values)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    numeric = "glass", "wine", "vehicle", "sonar", "breast cancer"
    report(f"ARI with at most {N_FEATURES} features, held out unless marked seen; 5 folds", metrics, numeric, 1)
    report("UCS by held-out balanced accuracy; 2 × 5 folds", clustered_rules, tables(), 2)
