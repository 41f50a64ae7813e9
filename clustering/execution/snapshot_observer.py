"""Snapshots of a run in training, taken from the probes in its progress updates."""

import time
import traceback
from dataclasses import replace

import numpy as np

from clustering.artifacts.playback import align_embedding
from clustering.core.progress import Probe, Progress, ProgressReporter
from clustering.datasets.image_set import ImageSet
from clustering.manifold.embedding import compute_pca_embedding, refine_embedding
from clustering.runs.run import Run
from clustering.runs.snapshot import (
    Snapshot,
    is_snapshot_requested,
    select_live_samples,
    write_snapshot,
)

MIN_INTERVAL_SECONDS = 0.5
# The interval grows with the cost of a snapshot, to keep its fraction of the time below this.
MAX_TIME_FRACTION = 0.07


class SnapshotObserver:
    """Writes a run's filters and a small embedding at intervals, if a page has requested that."""

    def __init__(self, run: Run, dataset: ImageSet) -> None:
        self._run = run
        self._indices = select_live_samples(len(dataset))
        labels = None if dataset.labels is None else dataset.labels[self._indices]
        self._snapshot = Snapshot(labels=labels)
        self._model_probe = Probe()
        self._due_time = 0.0

    def attach(self, progress: ProgressReporter) -> ProgressReporter:
        """Return a reporter whose updates also reach this observer."""

        def observe_and_forward(update: Progress) -> None:
            progress.update(update.stage, update.fraction, update.reading, update.interim)
            self._observe_probe(update.probe)

        return ProgressReporter(observe_and_forward)

    def _observe_probe(self, probe: Probe | None) -> None:
        if probe is not None and not probe.is_embedding:
            self._model_probe = probe
        probe = probe or self._model_probe
        start_time = time.monotonic()
        if start_time < self._due_time or probe == Probe() or not is_snapshot_requested(self._run):
            return
        try:
            self.take_snapshot(probe)
        except Exception:  # A run must end the same way whether or not it is displayed.
            traceback.print_exc()
        seconds = time.monotonic() - start_time
        self._due_time = start_time + max(MIN_INTERVAL_SECONDS, seconds / MAX_TIME_FRACTION)

    def take_snapshot(self, probe: Probe) -> None:
        """Update the parts of the snapshot that `probe` or the model's probe can read."""
        if self._model_probe.read_filters is not None:
            self._snapshot = replace(self._snapshot, filters=self._model_probe.read_filters())
        if probe.read_samples is not None:
            values = probe.read_samples(self._indices)
            if np.isfinite(values).all() and np.ptp(values, axis=0).any():
                embedding = self._embed_samples(values, is_embedding=probe.is_embedding)
                self._snapshot = replace(self._snapshot, embedding=embedding)
        write_snapshot(self._run, self._snapshot)

    def _embed_samples(self, values: np.ndarray, *, is_embedding: bool) -> np.ndarray:
        """Return coordinates for `values` that move as little as possible from the last ones."""
        previous = self._snapshot.embedding
        if previous is None:
            previous = compute_pca_embedding(values)
        embedding = values if is_embedding else refine_embedding(previous, values)
        return align_embedding(embedding, previous)
