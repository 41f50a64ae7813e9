"""The generated methods paragraph and its citations."""

from clustering.export.methods_text import TSNE_CITATIONS, build_methods_text, load_bibliography
from clustering.methods.registry import METHODS
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from tests.helpers.runs import copy_fixture_run, create_finished_run


def save_edit(run, apply_edit):
    result = load_result(run)
    return apply_edit(EditState.from_run(run, result)).save_as_run(run, result)


def describe_run(run):
    return build_methods_text(run, load_result(run))


def test_paragraph_describes_dataset_method_and_edits(image_directory):
    run = create_finished_run(
        "auto",
        image_directory,
        n_clusters=3,
        seed=7,
        overrides={"checks": 0, "features": "gradients"},
    )
    run = save_edit(run, lambda state: state.merge_clusters([0, 2]))
    run = save_edit(run, lambda state: state.rename_clusters(["a", ""]))

    paragraph = describe_run(run).paragraph

    for expected_phrase in [
        "42 grayscale images",
        "84 × 84",
        "skipped: 1",
        "oriented gradient",
        "seed 7",
        "0 and 2 were merged",
        "named manually",
        "2, is selected manually",
        "torch 2.",
    ]:
        assert expected_phrase in paragraph


def test_bibtex_has_only_cited_entries():
    bibtex = describe_run(copy_fixture_run("format-1-auto")).bibtex
    assert "@article{policar2024" in bibtex
    assert "DINO" not in bibtex


def test_pretrained_features_are_cited():
    methods_text = describe_run(copy_fixture_run("format-1-auto-pretrained"))
    assert methods_text.paragraph.count("[oquab2024]") == 1
    assert "@article{oquab2024" in methods_text.bibtex


def test_citation_key_in_dataset_name_is_not_cited(image_directory):
    dataset_directory = image_directory.rename(image_directory.with_name("tian2018"))

    methods_text = describe_run(create_finished_run("kmeans", dataset_directory, n_clusters=2))

    assert "tian2018" in methods_text.paragraph
    assert "tian2018" not in methods_text.bibtex


def test_bibliography_has_every_declared_citation():
    method_citations = {key for method in METHODS.values() for key in method.citations}
    assert method_citations | set(TSNE_CITATIONS) <= load_bibliography().keys()


def test_embedding_of_few_samples_is_described_as_pca():
    run = create_finished_run("kmeans", "digits", n_clusters=2, max_samples=6)
    paragraph = build_methods_text(run, load_result(run)).paragraph
    assert "first two principal components" in paragraph
    assert "computed by t-SNE" not in paragraph
