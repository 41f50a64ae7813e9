"""The table of metric names and formats."""

import subprocess
import sys

from clustering.metrics.names import LESSON_METRICS, RUN_METRICS, STUDY_METRICS
from tests.helpers.constants import PROJECT_ROOT


def test_documented_metric_names_are_stable():
    run_names = ["acc", "nmi", "ari", "silhouette", "test_error", "hoyer", "dead_units"]
    run_names += ["gabor_fit", "gabor_filters"]
    assert list(RUN_METRICS) == run_names
    assert list(STUDY_METRICS) == [*run_names, "n_clusters", "seconds"]
    assert list(LESSON_METRICS) == ["k", *run_names, "map_silhouette", "widths", "map_widths"]


def test_value_is_formatted_with_metric_precision():
    assert RUN_METRICS["acc"].format_value(0.98765) == "0.988"
    assert STUDY_METRICS["seconds"].format_value(12.34) == "12.3"


def test_missing_value_is_formatted_as_placeholder():
    assert RUN_METRICS["silhouette"].format_value(None, missing="–") == "–"


def test_module_does_not_import_numpy():
    script = "import sys, clustering.metrics.names; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=PROJECT_ROOT, check=True)
