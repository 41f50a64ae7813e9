"""Find the bundled lessons' statements, and measure what they describe."""

import numpy as np
import pytest

from clustering.lessons.parser import BUNDLED_DIRECTORY, read_lesson
from clustering.methods.osg_dbn.networks import DeepBeliefNetwork
from clustering.nn.tensors import load_network_input
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.result import load_result


def find_step(lesson_number, statement):
    """Return the step of a lesson that contains `statement`, in its text or in a prompt."""
    (path,) = BUNDLED_DIRECTORY.glob(f"{lesson_number}-*.md")
    for step in read_lesson(path).steps:
        texts = [block for block in step.blocks if isinstance(block, str)]
        for name in ("question", "instructions", "answer"):
            texts += [getattr(block, name, "") for block in step.blocks]
        if statement in " ".join(" ".join(texts).replace("**", "").split()):
            return step
    pytest.fail(f"{path.name} does not contain {statement!r}.")


def compute_active_units(run):
    """Return which first-layer units have p > 0.5 for each image, shape (n_samples, n_hidden)."""
    dbn = DeepBeliefNetwork.from_state(load_artifacts(run).weights, run.config.build_settings())
    images = load_network_input(load_result(run).dataset, np.arange(500), dbn.image_shape[1:])
    return (dbn.rbms[0](images.flatten(start_dim=1)) > 0.5).numpy()
