"""A paragraph for a paper's methods section, generated from a run, with its references."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from clustering.core.arrays import find_unique_rows
from clustering.core.formatting import replace_surrogates
from clustering.datasets.image_set import ImageSet
from clustering.manifold.settings import TSNESettings
from clustering.methods.registry import get_method
from clustering.paths import ASSETS_DIRECTORY
from clustering.runs.config import RunConfig
from clustering.runs.editing import REFINEMENT_PREFIX
from clustering.runs.result import RunResult
from clustering.runs.run import Run

BIBLIOGRAPHY_PATH = ASSETS_DIRECTORY / "references.bib"
BIBTEX_KEY_PATTERN = re.compile(r"@\w+\{([^,]+),")
TSNE_CITATIONS = ("vandermaaten2008", "policar2024")
SPREADING_CITATIONS = ("zhou2004",)


class MethodsText(NamedTuple):
    """A methods paragraph, and the BibTeX keys that it cites."""

    paragraph: str
    citations: tuple[str, ...]

    @property
    def bibtex(self) -> str:
        """The cited entries, in the order of the bibliography."""
        entries = load_bibliography()
        return "\n\n".join(entry for key, entry in entries.items() if key in self.citations)


def load_bibliography() -> dict[str, str]:
    """Return the entries of assets/references.bib by key."""
    entries = {}
    for entry in BIBLIOGRAPHY_PATH.read_text(encoding="utf-8").strip().split("\n\n"):
        match = BIBTEX_KEY_PATTERN.match(entry)
        if match:
            entries[match[1]] = entry
    return entries


def build_methods_text(run: Run, result: RunResult) -> MethodsText:
    """Describe the dataset, method, settings, manual edits and software of a finished run."""
    sentences = [
        *_describe_dataset(result.dataset, run.config),
        *_describe_method(run),
        *(note for note in run.summary.notes if note not in result.dataset.notes),
        *run.info.history,
        f"The number of clusters, {run.summary.n_clusters:,}, is {run.info.k_source.label}.",
    ]
    citations = [*get_method(run.config.method).citations, *run.summary.citations]

    tsne_settings = run.summary.tsne_settings
    if tsne_settings is not None:
        perplexity = get_effective_perplexity(tsne_settings, result)
        if perplexity is None:
            sentences.append("The embedding shows the first two principal components.")
        else:
            sentences.append(
                f"The embedding was computed by t-SNE (perplexity {perplexity:.3g}, "
                f"exaggeration {tsne_settings.exaggeration:g}) {_format_citations(TSNE_CITATIONS)}."
            )
            citations += TSNE_CITATIONS

    if run.info.is_semi_supervised:
        if any(step.startswith(REFINEMENT_PREFIX) for step in run.info.history):
            sentences.append(
                "Labels were spread by diffusion on the k-NN graph "
                f"{_format_citations(SPREADING_CITATIONS)} and by linear discriminant analysis."
            )
            citations += SPREADING_CITATIONS
        sentences.append(
            "The result is semi-supervised, and ACC, NMI and ARI omit the labeled samples."
        )
    elif result.dataset.labels is not None:
        sentences.append(_describe_label_use(run.config))
    versions = ", ".join(f"{name} {version}" for name, version in run.info.versions.items())
    sentences.append(f"The method ran on {run.summary.device}, with {versions}.")
    return MethodsText(replace_surrogates(" ".join(sentences)), tuple(citations))


def get_effective_perplexity(tsne_settings: TSNESettings, result: RunResult) -> float | None:
    """Return the perplexity that was used, or None if there were too few samples for t-SNE."""
    unique_count = len(find_unique_rows(result.features).indices)
    return tsne_settings.compute_effective_perplexity(unique_count)


def _describe_dataset(dataset: ImageSet, config: RunConfig) -> list[str]:
    if not dataset.is_images:
        sample_type = "points"
    elif len(dataset.sample_shape) == 3:
        sample_type = "color images"
    else:
        sample_type = "grayscale images"

    dataset_name = PurePath(config.dataset_source).name
    sentences = [f"We clustered {len(dataset):,} {sample_type} from {dataset_name}."]
    if len(dataset) == config.max_samples:
        sentences.append("They were a random sample of that dataset.")
    sentences += dataset.notes
    if dataset.skipped:
        sentences.append(f"Unreadable files that were skipped: {len(dataset.skipped):,}.")
    return sentences


def _describe_method(run: Run) -> list[str]:
    config = run.config
    method = get_method(config.method)
    sentences = [
        f"The method was ClusterLab's {method.name}, "
        f"with the {config.preset} preset and seed {config.seed}."
    ]
    if method.citations:
        sentences.append(f"It builds on {_format_citations(method.citations)}.")

    sentences += run.summary.steps or [method.summary]
    if run.summary.citations:
        sentences.append(f"These steps use {_format_citations(run.summary.citations)}.")

    settings = [f"{name} = {value}" for name, value in config.settings.items() if value != ""]
    sentences.append(f"The settings were: {', '.join(settings)}.")
    return sentences


def _describe_label_use(config: RunConfig) -> str:
    if get_method(config.method).has_classifier:
        return "Labels were used to score the clusters, split the dataset and train the classifier."
    return "Labels were used to score the clusters, but not for training."


def _format_citations(keys: Sequence[str]) -> str:
    return f"[{', '.join(keys)}]"
