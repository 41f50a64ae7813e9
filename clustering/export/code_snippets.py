"""A run's configuration as a shell command or a Python script that reproduces it."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from clustering.methods.registry import get_method
from clustering.runs.config import RunConfig


def format_command(config: RunConfig) -> str:
    """Return a `clusterlab run` command without default options, quoted for this platform."""
    defaults = RunConfig.create(config.method, config.dataset_source)
    arguments = ["clusterlab", "run", config.method, config.dataset_source]
    default_options = _get_run_options(defaults)
    for option, value in _get_run_options(config).items():
        if value != default_options[option]:
            arguments += [f"--{option}", str(value)]

    for option, value in config.load_options.model_dump(exclude_defaults=True).items():
        text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        arguments += [f"--{option}", text]
    for name, value in config.get_overrides(config.preset).items():
        arguments += ["--set", f"{name}={value}"]

    if sys.platform == "win32":
        return subprocess.list2cmdline(arguments)
    return shlex.join(arguments)


def format_python_script(config: RunConfig, n_clusters: int | None, *, has_labels: bool) -> str:
    """Return a script that loads the dataset, fits the estimator and prints the result.

    Args:
        config: The run's configuration.
        n_clusters: The K passed to the method, which may be the number of classes.
        has_labels: Whether the dataset has labels to score the clusters against.
    """
    method = get_method(config.method)

    load_keywords = config.load_options.model_dump(exclude_defaults=True)
    if config.max_samples is not None:
        load_keywords = {"limit": config.max_samples, "seed": config.seed} | load_keywords
    load_arguments = [repr(config.dataset_source), *_format_keywords(load_keywords)]

    # An estimator's defaults are those of the quick preset.
    overrides = config.get_overrides("quick")
    estimator_keywords = {"n_clusters": n_clusters, **overrides, "random_state": config.seed}
    if config.device != "auto":
        estimator_keywords["device"] = config.device
    estimator_arguments = _format_keywords(estimator_keywords)

    imported_names = [method.class_name, "load"]
    output_lines = ["print(model.labels_)"]
    if has_labels:
        imported_names.append("score")
        output_lines = ["print(score(dataset.labels, model.labels_))"]
        if method.has_classifier:
            output_lines.append("print(model.test_error_)")

    lines = [
        f"from clustering import {', '.join(imported_names)}",
        "",
        f"dataset = load({', '.join(load_arguments)})",
        f"model = {method.class_name}({', '.join(estimator_arguments)}).fit(dataset)",
        *output_lines,
    ]
    return "\n".join(lines)


def _get_run_options(config: RunConfig) -> dict[str, Any]:
    """Return the configuration's values by command-line option name."""
    return {
        "clusters": config.n_clusters,
        "preset": config.preset,
        "seed": config.seed,
        "limit": config.max_samples,
        "device": config.device,
    }


def _format_keywords(keywords: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in keywords.items()]
