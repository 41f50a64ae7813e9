"""The callback through which long computations report progress and are stopped."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    import numpy as np


class Curve(NamedTuple):
    """A quantity that is plotted over time. Code selects it by `id`; `label` is only displayed."""

    id: str
    label: str


@dataclass(frozen=True)
class MetricPoint:
    """One point of a curve, such as a loss at a step.

    Attributes:
        curve: The quantity that `y` measures.
        axis: The unit of `x`, such as "step" or "epoch".
        x: Position on the horizontal axis.
        y: The measured value.
        phase: Training phase. The plot marks the points where it changes.
    """

    curve: Curve
    axis: str
    x: float
    y: float
    phase: str = ""


@dataclass(frozen=True, eq=False)
class InterimClusters:
    """Cluster assignments during training. A method has no labels, so the observer scores them."""

    axis: str
    x: float
    clusters: "np.ndarray"


@dataclass(frozen=True, kw_only=True)
class Probe:
    """Functions with which an observer can read a computation in progress, to draw a snapshot.

    They must neither modify the model nor draw random numbers, since the time of a call varies.

    Attributes:
        read_samples: Maps sample indices to their current features, shape (n_indices, n_features).
        read_filters: Returns images of the first layer's filters, shape (n, height, width[, 3]).
        is_embedding: Whether `read_samples` returns the 2-D coordinates of an embedding. Such a
            probe is valid during its own update only; any other, for the rest of the fit.
    """

    read_samples: Callable[["np.ndarray"], "np.ndarray"] | None = None
    read_filters: Callable[[], "np.ndarray"] | None = None
    is_embedding: bool = False

    def with_duplicates(self, inverse: "np.ndarray") -> Self:
        """Return a probe of all samples, given this one of the unique samples."""
        read_samples = self.read_samples
        if read_samples is None:
            return self
        return replace(self, read_samples=lambda indices: read_samples(inverse[indices]))


@dataclass(frozen=True)
class Progress:
    """The argument of a progress callback.

    Attributes:
        stage: Description of the current step.
        fraction: Completed fraction of the whole job, from 0 to 1.
        reading: A new point of a curve, if there is one.
        interim: The current cluster assignments, if they have changed.
        probe: Lets an observer take snapshots. It costs nothing unless it is called.
    """

    stage: str
    fraction: float
    reading: MetricPoint | None = None
    interim: InterimClusters | None = None
    probe: Probe | None = field(default=None, compare=False, repr=False)


# Returning True stops the computation.
type ProgressCallback = Callable[[Progress], bool | None]


class Stopped(Exception):
    """The progress callback returned True."""


@dataclass(frozen=True)
class ProgressReporter:
    """Reports the progress of one part of a job, which covers `start` to `end` of the whole."""

    callback: ProgressCallback | None = None
    start: float = 0.0
    end: float = 1.0

    def update(
        self,
        stage: str,
        fraction: float = 0.0,
        metric_point: MetricPoint | None = None,
        interim: InterimClusters | None = None,
        *,
        probe: Probe | None = None,
    ) -> None:
        """Report that `fraction` of this part is complete.

        Raises:
            Stopped: If the callback returns True.
        """
        if self.callback is None:
            return
        overall_fraction = self._to_overall_fraction(fraction)
        if self.callback(Progress(stage, overall_fraction, metric_point, interim, probe)):
            raise Stopped(f"Stopped at: {stage}")

    def subrange(self, start: float, end: float) -> Self:
        """Return a reporter for the fractions `start` to `end` of this part."""
        return replace(
            self, start=self._to_overall_fraction(start), end=self._to_overall_fraction(end)
        )

    def split(self, **costs: float) -> dict[str, Self]:
        """Divide this part into consecutive stages, in proportion to their relative costs.

        Example:
            stages = progress.split(pretraining=6, initialization=1, joint_training=3)
            pretrain(stages["pretraining"])
        """
        return dict(zip(costs, self.split_by_cost(list(costs.values())), strict=True))

    def split_by_cost(self, costs: list[float]) -> list[Self]:
        """Like `split`, for stages that have no names, such as rounds or layers."""
        total_cost = sum(costs)
        return [
            self.subrange(sum(costs[:index]) / total_cost, sum(costs[: index + 1]) / total_cost)
            for index in range(len(costs))
        ]

    def without_metrics(self) -> Self:
        """Return a reporter that drops metric points, for a step whose curves are not shown."""
        return self._map_progress(lambda progress: replace(progress, reading=None))

    def with_stage_prefix(self, prefix: str) -> Self:
        """Return a reporter that reports each stage as "prefix: stage"."""
        return self._map_progress(
            lambda progress: replace(progress, stage=f"{prefix}: {progress.stage}")
        )

    def with_duplicates(self, inverse: "np.ndarray") -> Self:
        """Return a reporter that expands interim clusters and probes of the unique samples to all.

        Args:
            inverse: Index of each sample among the unique ones, shape (n_samples,).
        """

        def expand_update(progress: Progress) -> Progress:
            if progress.probe is not None:
                progress = replace(progress, probe=progress.probe.with_duplicates(inverse))
            if progress.interim is None:
                return progress
            clusters = progress.interim.clusters[inverse]
            return replace(progress, interim=replace(progress.interim, clusters=clusters))

        return self._map_progress(expand_update)

    def _map_progress(self, function: Callable[[Progress], Progress]) -> Self:
        callback = self.callback
        if callback is None:
            return self
        return replace(self, callback=lambda progress: callback(function(progress)))

    def _to_overall_fraction(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


NULL_PROGRESS = ProgressReporter()
