"""The generated command line and Python script."""

import sys

from clustering.export.code_snippets import format_command, format_python_script
from clustering.runs.config import RunConfig


def test_command_omits_default_options():
    assert format_command(RunConfig.create("kmeans", "digits")) == "clusterlab run kmeans digits"


def test_command_is_quoted_for_windows(monkeypatch):
    config = RunConfig.create("kmeans", r"C:\my images", n_clusters=3, overrides={"components": 9})
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        command = format_command(config)
    assert command == r'clusterlab run kmeans "C:\my images" --clusters 3 --set components=9'


def test_script_without_labels_prints_clusters():
    config = RunConfig.create("kmeans", "digits", seed=4, max_samples=150, device="cpu")
    assert format_python_script(config, n_clusters=3, has_labels=False).splitlines() == [
        "from clustering import KMeans, load",
        "",
        "dataset = load('digits', limit=150, seed=4)",
        "model = KMeans(n_clusters=3, random_state=4, device='cpu').fit(dataset)",
        "print(model.labels_)",
    ]
