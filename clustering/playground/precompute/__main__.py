"""Train the Playground's runs: `python -m clustering.playground.precompute [DEMO ...]`.

An interrupted command resumes at the first run that did not finish.
"""

import sys

from clustering.paths import get_home_directory
from clustering.playground.experiments import HALF_WINDOW, OVERLAP, WEIGHT_NORM, ZETA
from clustering.playground.precompute.half_window import run_half_window_trial
from clustering.playground.precompute.overlap import run_overlap_trial
from clustering.playground.precompute.trials import build_results
from clustering.playground.precompute.weight_norm import run_weight_norm_trial
from clustering.playground.precompute.zeta import run_zeta_trial

JOBS = {
    WEIGHT_NORM.name: (WEIGHT_NORM, run_weight_norm_trial),
    OVERLAP.name: (OVERLAP, run_overlap_trial),
    ZETA.name: (ZETA, run_zeta_trial),
    HALF_WINDOW.name: (HALF_WINDOW, run_half_window_trial),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        experiment, run_trial = JOBS[name]
        checkpoint_directory = get_home_directory() / "cache" / "playground" / name
        build_results(experiment, run_trial, experiment.results_path, checkpoint_directory)
        print(f"{name}: {experiment.results_path.stat().st_size / 1e6:.2f} MB")
