"""The worker's tasks: train a run, compute another embedding of it, or predict new samples."""

import gc
import time
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from clustering.artifacts.playback import build_playback
from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.density_peaks import EMBEDDING_CUTOFF_PERCENTILE, build_decision_graph
from clustering.cluster.peak_prominence import add_peak_groups
from clustering.core.arrays import make_batch_slices, pad_to_2d
from clustering.core.progress import (
    Curve,
    MetricPoint,
    Progress,
    ProgressCallback,
    ProgressReporter,
)
from clustering.datasets.image_ops import THUMBNAIL_SIZE, is_format_note
from clustering.datasets.image_set import ImageSet
from clustering.datasets.intensity import describe_pixel_scale, select_array_range
from clustering.execution.prediction import Prediction, PredictionJob
from clustering.execution.snapshot_observer import SnapshotObserver
from clustering.manifold.embedding import compute_pca_embedding, compute_tsne_embedding
from clustering.manifold.settings import TSNESettings
from clustering.methods.base import Clusterer
from clustering.methods.fit import FitResult
from clustering.methods.input_format import InputFormat, to_unlabeled_dataset
from clustering.methods.predictor import ModelState, Predictor
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.methods.registry import METHODS, get_method
from clustering.metrics.scores import compute_run_metrics, score
from clustering.metrics.silhouette import SilhouetteScorer
from clustering.neighbors.knn import KNNResult, find_distinct_neighbors, query_neighbors
from clustering.nn.cuda_graphs import release_graph_memory
from clustering.nn.devices import detect_devices, release_device_memory, resolve_device
from clustering.runs.array_io import read_arrays, write_arrays
from clustering.runs.artifact_store import (
    RunArtifacts,
    list_optional_files,
    load_weights,
    save_artifacts,
)
from clustering.runs.result import RunResult, load_result, save_embedding, save_result
from clustering.runs.run import EmbeddingJob, Run
from clustering.runs.schema import RunSummary
from clustering.runs.serialization import (
    FITTED_FILE,
    SUMMARY_FILE,
    TSNE_SETTINGS_FILE,
    read_json_model,
    write_json_model,
)
from clustering.runs.snapshot import delete_snapshot

# Each id is also the name of the metric in the result of `score`.
ACCURACY_CURVE = Curve("acc", "ACC (not used in training)")
NMI_CURVE = Curve("nmi", "NMI (not used in training)")

# The fraction of a training job that is complete at the end of each stage.
FIT_END = 0.85
FIT_END_BEFORE_TSNE = 0.35  # If t-SNE follows a fast method, it takes most of the time.
EMBEDDING_END = 0.92
DECISION_GRAPH_END = 0.94
PLAYBACK_END = 0.97
SCORING_END = 0.99

PREDICTION_BATCH_SIZE = 2000
INTERPOLATION_NEIGHBOR_COUNT = 5
OTHER_CLUSTER_WEIGHT = 1e-9  # Takes effect only if no neighbor is in the sample's cluster.
MIN_SQUARED_DISTANCE = 1e-12  # Prevents division by zero for a sample that was in the run.


def preload_modules() -> None:
    """Import what the methods need, so that the first run does not wait for that."""
    for method in METHODS.values():
        _ = method.estimator_class
    torch.optim.Adam([torch.zeros(1)])  # The first optimizer imports torch's compiler.


def release_gpu_memory() -> None:
    """Return cached GPU memory to the system while the worker is idle."""
    release_graph_memory()
    gc.collect()
    release_device_memory()


def train_run(
    run: Run,
    progress: ProgressReporter,
    start_time: float,
    pretraining_cache: PretrainingCache | None = None,
) -> None:
    """Fit the run's method, compute what the pages display, and store the results.

    Args:
        run: A run that this process has claimed.
        progress: Receives updates for the whole job.
        start_time: The value of `time.monotonic` when the job was claimed.
        pretraining_cache: Shared with the other runs of the batch.
    """
    dataset = read_arrays(run.input_file, ImageSet.from_stored_arrays)
    estimator = _build_estimator(run)
    progress = SnapshotObserver(run, dataset).attach(progress)

    fit_end = _estimate_fit_end(estimator, dataset)
    callback = _make_scoring_callback(dataset.labels, progress.subrange(0, fit_end))
    estimator.fit(dataset, callback=callback, pretraining_cache=pretraining_cache)
    store_fit(run, dataset, estimator, progress, start_time)
    delete_snapshot(run)


def store_fit(
    run: Run,
    dataset: ImageSet,
    estimator: Clusterer[Any],
    progress: ProgressReporter,
    start_time: float,
) -> None:
    """Compute what the pages display of a fitted estimator, and write the run's result files."""
    config = run.config
    fit_result: FitResult = estimator.result_
    model_state = estimator.predictor_.get_state()
    device = estimator.device_
    samples = to_unlabeled_dataset(dataset)

    tsne_progress = progress.subrange(_estimate_fit_end(estimator, dataset), EMBEDDING_END)
    if model_state.weights:  # The t-SNE loss would distract from the network's curves.
        tsne_progress = tsne_progress.without_metrics()
    embedding = _ensure_embedding(samples, fit_result, config.seed, device, tsne_progress)
    decision_graph = _ensure_decision_graph(
        fit_result, embedding, device, progress.subrange(EMBEDDING_END, DECISION_GRAPH_END)
    )
    artifacts = _build_artifacts(
        fit_result, embedding, device, progress.subrange(DECISION_GRAPH_END, PLAYBACK_END)
    )

    progress.update("Scoring", PLAYBACK_END)
    metrics = compute_fit_metrics(dataset, fit_result)
    result = _build_result(dataset, fit_result, embedding, decision_graph, device)

    progress.update("Saving", SCORING_END)
    save_result(run, result)
    write_arrays(run.directory / FITTED_FILE, model_state.arrays)
    save_artifacts(run, replace(artifacts, weights=model_state.weights))
    diagnostics = fit_result.diagnostics
    summary = RunSummary(
        n_clusters=estimator.n_clusters_,
        metrics=metrics,
        seconds=time.monotonic() - start_time,
        device=device,
        device_advice=detect_devices().advice if config.device == "auto" else None,
        tsne_settings=None if samples.is_low_dimensional else fit_result.tsne_settings,
        notes=[*dataset.notes, *diagnostics.notes],
        warnings=[*dataset.warnings, *diagnostics.notes],
        steps=diagnostics.steps,
        citations=diagnostics.citations,
        stability=diagnostics.stability,
        alternative_n_clusters=diagnostics.alternative_n_clusters,
        optional_files=list_optional_files(run.directory),
        is_provisional=diagnostics.is_provisional,
    )
    write_json_model(run.directory / SUMMARY_FILE, summary)


def compute_embedding(job: EmbeddingJob, progress: ProgressReporter) -> None:
    """Embed a finished run's features with the job's t-SNE settings, and store the coordinates."""
    run = job.run
    embedding = compute_tsne_embedding(
        load_result(run).features,
        read_json_model(job.directory / TSNE_SETTINGS_FILE, TSNESettings),
        seed=run.config.seed,
        device=resolve_device("cpu" if run.config.device == "cpu" else "auto"),
        progress=progress,
    )
    save_embedding(job, embedding)


def compute_prediction(job: PredictionJob, progress: ProgressReporter) -> None:
    """Apply a stored run to the job's samples, and store the results in the job's directory."""
    request = job.read_request()
    run = Run(request.run_directory)
    dataset = read_arrays(job.input_file, ImageSet.from_stored_arrays)
    result = load_result(run)
    predictor = load_predictor(run, result, resolve_device(request.device))
    is_edited = run.info.parent_id is not None
    converted = predictor.convert_samples(dataset)

    batches = []
    sample_indices = np.arange(len(dataset))
    for batch_slice in make_batch_slices(len(dataset), PREDICTION_BATCH_SIZE):
        progress.update("Predicting new samples", batch_slice.start / len(dataset))
        samples = converted.take(sample_indices[batch_slice])
        batches.append(_predict_batch(predictor, result, samples, is_edited=is_edited))
    notes = _describe_conversion(dataset, converted, predictor.input_format)
    warnings = [note for note in notes if note in dataset.warnings + converted.warnings]
    job.write_prediction(replace(_concatenate_predictions(batches), notes=notes, warnings=warnings))


def load_predictor(run: Run, result: RunResult, device: str) -> Predictor:
    """Rebuild the fitted model of a stored run, on a `device` that is available."""
    model_state = ModelState(read_arrays(run.directory / FITTED_FILE, dict), load_weights(run))
    return Predictor.from_state(
        get_method(run.config.method).estimator_class.model_class,
        model_state,
        run.config.build_settings(),
        features=result.features,
        labels=result.cluster_labels,
        device=device,
    )


def _build_estimator(run: Run) -> Clusterer[Any]:
    config = run.config
    # The signature of an estimator's constructor is generated from its settings.
    estimator_class: Any = get_method(config.method).estimator_class
    return estimator_class(
        n_clusters=run.info.n_clusters,
        random_state=config.seed,
        device=config.device,
        **config.build_settings().model_dump(),
    )


def _estimate_fit_end(estimator: Clusterer[Any], dataset: ImageSet) -> float:
    needs_tsne = not dataset.is_low_dimensional and not estimator.computes_embedding(dataset)
    trains_network = estimator.settings_class.requires_images
    return FIT_END_BEFORE_TSNE if needs_tsne and not trains_network else FIT_END


def _make_scoring_callback(
    labels: np.ndarray | None, progress: ProgressReporter
) -> ProgressCallback:
    """Return a callback that forwards a fit's progress, and scores its interim clusters."""

    def forward_update(update: Progress) -> None:
        progress.update(update.stage, update.fraction, update.reading, probe=update.probe)
        interim = update.interim
        if interim is None or labels is None:
            return
        scores = score(labels, interim.clusters)
        for curve in (ACCURACY_CURVE, NMI_CURVE):
            point = MetricPoint(curve, interim.axis, interim.x, scores[curve.id])
            progress.update(update.stage, update.fraction, point)

    return forward_update


def _ensure_embedding(
    dataset: ImageSet, fit_result: FitResult, seed: int, device: str, progress: ProgressReporter
) -> np.ndarray:
    """Return the 2-D coordinates to display, and run t-SNE only if there are none yet."""
    if dataset.is_low_dimensional:
        return pad_to_2d(dataset.values)
    if fit_result.embedding is not None:
        return fit_result.embedding
    return compute_tsne_embedding(
        fit_result.features, fit_result.tsne_settings, seed=seed, device=device, progress=progress
    )


def _ensure_decision_graph(
    fit_result: FitResult, embedding: np.ndarray, device: str, progress: ProgressReporter
) -> DecisionGraph:
    """Return a decision graph with peak groups, which the Decision graph page always needs."""
    graph = fit_result.decision_graph
    is_in_feature_space = graph is not None and fit_result.embedding is None
    if graph is None:
        graph = build_decision_graph(embedding, EMBEDDING_CUTOFF_PERCENTILE, device, progress)
    if graph.peak_groups is not None:
        return graph
    points = fit_result.features if is_in_feature_space else embedding
    return add_peak_groups(graph, points, device)


def _build_artifacts(
    fit_result: FitResult, embedding: np.ndarray, device: str, progress: ProgressReporter
) -> RunArtifacts:
    artifacts = fit_result.artifacts
    playback = None
    if artifacts.snapshots is not None:
        playback = build_playback(artifacts.snapshots, embedding, device, progress)
    return RunArtifacts(
        image_grids=artifacts.image_grids,
        plots=artifacts.plots,
        playback=playback,
        rounds=artifacts.rounds,
    )


def compute_fit_metrics(dataset: ImageSet, fit_result: FitResult) -> dict[str, float | None]:
    """Return the scores of a fit, with its test error and its method's own metrics."""
    silhouette_scorer = SilhouetteScorer(fit_result.features)
    metrics = compute_run_metrics(fit_result.labels, dataset.labels, silhouette_scorer)
    if fit_result.classification is not None:
        metrics["test_error"] = fit_result.classification.test_error
    return {**metrics, **fit_result.diagnostics.metrics}


def _build_result(
    dataset: ImageSet,
    fit_result: FitResult,
    embedding: np.ndarray,
    decision_graph: DecisionGraph,
    device: str,
) -> RunResult:
    classification = fit_result.classification
    return RunResult(
        dataset=dataset.shrunk(THUMBNAIL_SIZE),
        cluster_labels=fit_result.labels,
        features=fit_result.features,
        embedding=embedding,
        pca_embedding=compute_pca_embedding(fit_result.features),
        decision_graph=decision_graph,
        neighbor_indices=find_distinct_neighbors(fit_result.features, fit_result.knn, device),
        is_test=None if classification is None else classification.is_test,
        predicted_classes=None if classification is None else classification.predicted,
        hierarchy=fit_result.hierarchy,
    )


def _describe_conversion(
    dataset: ImageSet, converted: ImageSet, input_format: InputFormat
) -> list[str]:
    """Return the notes of new samples, in which the run's format replaces the reader's."""
    if not converted.is_images:
        return [*dataset.notes, *converted.notes]
    scale = select_array_range(dataset.scale, input_format.scale, input_format.depths)
    depths = {depth: converted.depths[depth] for depth in dataset.depths}
    return [
        *(note for note in dataset.notes if not is_format_note(note)),
        f"The new samples were read in the run's format, as {converted.describe()}.",
        *describe_pixel_scale(scale, depths),
        *converted.notes,
    ]


def _predict_batch(
    predictor: Predictor, result: RunResult, samples: ImageSet, *, is_edited: bool
) -> Prediction:
    features = predictor.transform(samples)
    neighbor_count = min(INTERPOLATION_NEIGHBOR_COUNT, len(result.features))
    knn = query_neighbors(result.features, features, neighbor_count, predictor.device)

    if is_edited:
        # The model does not know the edited clusters, so use that of the nearest neighbor.
        cluster_labels = result.cluster_labels[knn.indices[:, 0]]
    else:
        cluster_labels = predictor.assign_clusters(features)

    if samples.is_low_dimensional:
        embedding = pad_to_2d(samples.values)
    else:
        embedding = _interpolate_embedding(result, knn, cluster_labels)

    predicted_classes = None
    if result.predicted_classes is not None:
        predicted_classes = predictor.classify(samples)
    return Prediction(cluster_labels, embedding, predicted_classes)


def _interpolate_embedding(
    result: RunResult, knn: KNNResult, cluster_labels: np.ndarray
) -> np.ndarray:
    """Average the coordinates of each new sample's neighbors, by inverse squared distance.

    Only neighbors in the sample's cluster count, because an average across clusters would fall in
    the empty space between them.
    """
    is_same_cluster = result.cluster_labels[knn.indices] == cluster_labels[:, None]
    cluster_weights = np.where(is_same_cluster, 1.0, 0.0) + OTHER_CLUSTER_WEIGHT
    weights = cluster_weights / (knn.distances**2 + MIN_SQUARED_DISTANCE)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("nk,nkd->nd", weights, result.embedding[knn.indices])


def _concatenate_predictions(batches: list[Prediction]) -> Prediction:
    class_batches = [
        batch.predicted_classes for batch in batches if batch.predicted_classes is not None
    ]
    return Prediction(
        cluster_labels=np.concatenate([batch.cluster_labels for batch in batches]),
        embedding=np.concatenate([batch.embedding for batch in batches]),
        predicted_classes=np.concatenate(class_batches) if class_batches else None,
    )
