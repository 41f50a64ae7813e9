"""`refine` on labeled datasets, beside three classifiers with the same labels and features.

Usage: python -m benchmarks.refine [--seeds 5] DATA ...

Each dataset gets a `quick` run of `auto` in the usual store, where a later call finds it. A seed
draws the labels. Accuracy is over the unlabeled samples, and a sample that no label reaches counts
as wrong.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

from benchmarks.harness import format_mean_and_std, print_header, print_row
from clustering.datasets.loading import resolve_source
from clustering.execution.processes import run_in_new_worker
from clustering.execution.submission import submit_run
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.editing import EditState
from clustering.runs.refinement import assign_labels, refine_clusters, suggest_samples
from clustering.runs.result import RunResult, load_result
from clustering.runs.run import Run

LABELS_PER_CLASS = 3
SUGGESTED_LABEL_COUNT = 80
NO_CLASS = -1

# Maps the result and the labeled indices to a class for each sample.
type Classifier = Callable[[RunResult, np.ndarray], np.ndarray]


def train_quick_run(source: str) -> Run:
    """Return the stored run of `auto` on a dataset, and train it if there is none."""
    config = RunConfig.create("auto", resolve_source(source))
    run, _ = submit_run(config, load_run_dataset(config))
    if run.get_status().is_active:
        run_in_new_worker(run)
    return run


def get_classes(result: RunResult) -> np.ndarray:
    """Return the true class of each sample."""
    assert result.dataset.labels is not None, "The dataset must have labels."
    return result.dataset.labels


def label_samples(result: RunResult, indices: np.ndarray) -> EditState:
    """Return the run's clusters with the true labels of the samples at `indices`."""
    state = EditState(result.cluster_labels, ("",) * (result.cluster_labels.max() + 1))
    return assign_labels(state, {int(index): str(get_classes(result)[index]) for index in indices})


def classify_by_refine(result: RunResult, indices: np.ndarray) -> np.ndarray:
    """Do what `clusterlab refine` does."""
    state = refine_clusters(label_samples(result, indices), result)
    class_by_cluster = np.array([int(name or NO_CLASS) for name in state.cluster_names])
    return class_by_cluster[state.cluster_labels]


def classify_by_spreading(result: RunResult, indices: np.ndarray) -> np.ndarray:
    """Spread the labels over the symmetric 7-NN graph, and normalize each class's total score."""
    graph = kneighbors_graph(result.features, 7)
    targets = np.full(len(result.features), NO_CLASS)
    targets[indices] = get_classes(result)[indices]
    model = LabelSpreading(kernel=lambda *_: graph.maximum(graph.T), alpha=0.95, max_iter=1000)
    scores = model.fit(result.features, targets).label_distributions_
    return model.classes_[normalize(scores, "l1", axis=0).argmax(axis=1)]


def make_supervised_classifier(model: KNeighborsClassifier | LogisticRegression) -> Classifier:
    """Return a classifier that fits `model` to the labeled samples alone."""

    def classify(result: RunResult, indices: np.ndarray) -> np.ndarray:
        features = result.features / result.features.std()  # The default penalty suits this scale.
        return model.fit(features[indices], get_classes(result)[indices]).predict(features)

    return classify


CLASSIFIERS: dict[str, Classifier] = {
    "refine": classify_by_refine,
    "plain label spreading": classify_by_spreading,
    "1-NN": make_supervised_classifier(KNeighborsClassifier(1)),
    "logistic regression": make_supervised_classifier(LogisticRegression(max_iter=1000)),
}


def draw_labels(result: RunResult, seed: int, class_count: int | None = None) -> np.ndarray:
    """Return `LABELS_PER_CLASS` random samples of each class, or of `class_count` random ones."""
    rng = np.random.default_rng(seed)
    classes = get_classes(result)
    members = [np.flatnonzero(classes == label) for label in rng.permutation(np.unique(classes))]
    return np.concatenate(
        [rng.choice(indices, LABELS_PER_CLASS, replace=False) for indices in members[:class_count]]
    )


def follow_suggestions(result: RunResult, seed: int) -> np.ndarray:
    """Return the samples that Label next offers, after a random first one, which `seed` varies."""
    indices = [int(np.random.default_rng(seed).integers(len(result.features)))]
    while len(indices) < SUGGESTED_LABEL_COUNT:
        indices += suggest_samples(label_samples(result, np.array(indices)), result)
    return np.array(indices[:SUGGESTED_LABEL_COUNT])


def print_accuracies(
    title: str,
    results: dict[str, RunResult],
    select_labels: Callable[[RunResult, int], np.ndarray],
    seed_count: int,
) -> None:
    """Print each classifier's accuracy on each dataset, and their mean."""
    print_header(title, *CLASSIFIERS)
    accuracies = defaultdict(list)  # By classifier, shape (n_datasets, n_seeds).
    for name, result in results.items():
        selections = [select_labels(result, seed) for seed in range(seed_count)]
        for key, classify in CLASSIFIERS.items():
            accuracies[key].append(
                [
                    np.delete(classify(result, indices) == get_classes(result), indices).mean()
                    for indices in selections
                ]
            )
        print_row(name, *[format_mean_and_std(rows[-1], 3) for rows in accuracies.values()])
    means = [np.mean(rows, axis=0).tolist() for rows in accuracies.values()]
    print_row("mean", *[format_mean_and_std(values, 3) for values in means])


def print_partial_labeling(results: dict[str, RunResult], seed_count: int) -> None:
    """Print what `refine` does if half of the classes have no labels."""
    print_header(
        "half of the classes labeled", "their accuracy", "others left unnamed", "CPU time, s"
    )
    for name, result in results.items():
        classes = get_classes(result)
        rows = []
        for seed in range(seed_count):
            indices = draw_labels(result, seed, class_count=len(np.unique(classes)) // 2)
            start_time = time.process_time()
            predictions = np.delete(classify_by_refine(result, indices), indices)
            seconds = time.process_time() - start_time
            targets = np.delete(
                np.where(np.isin(classes, classes[indices]), classes, NO_CLASS), indices
            )
            is_correct = predictions == targets
            is_other = targets == NO_CLASS
            rows.append([is_correct[~is_other].mean(), is_correct[is_other].mean(), seconds])
        print_row(name, *[format_mean_and_std(column, 2) for column in np.transpose(rows).tolist()])


def main(sources: list[str], seed_count: int) -> None:
    """Print the three tables."""
    results = {Path(source).stem: load_result(train_quick_run(source)) for source in sources}
    print_accuracies(f"{LABELS_PER_CLASS} random labels a class", results, draw_labels, seed_count)
    print_accuracies(
        f"{SUGGESTED_LABEL_COUNT} labels from Label next", results, follow_suggestions, seed_count
    )
    print_partial_labeling(results, seed_count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="DATA")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    main(arguments.sources, arguments.seeds)
