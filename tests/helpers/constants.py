"""Paths and settings that several test modules use."""

from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]
FIXTURE_DIRECTORY = PROJECT_ROOT / "tests" / "fixtures"

# Settings that minimize each network's training time.
MINIMAL_SETTINGS = {
    "auto": {"checks": 0},
    "dual-ae": {"steps": 20, "joint_steps": 10},
    "alexnet-dpc": {"steps": 10, "rounds": 1},
    "ae-cnn": {"steps": 10, "patches": 500, "filled_to": 0},
    "osg-dbn": {"epochs": 1, "fine_epochs": 1, "fewest_batches": 3},
}
