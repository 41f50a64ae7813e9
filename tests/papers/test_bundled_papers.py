"""The files in assets/papers refer to what exists, and keep our additions apart."""

import pytest

from clustering.methods.registry import get_method
from clustering.methods.settings import ADDITIONS_GROUP
from clustering.papers.diagram import plot_architecture
from clustering.papers.evidence import get_bundled_table
from clustering.papers.schema import PAPER_NAMES, load_paper
from clustering.papers.source_code import read_source
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.examples import load_examples
from clustering.studies.store import load_bundled_studies
from tests.helpers.figures import validate_figure

parametrize_papers = pytest.mark.parametrize("name", PAPER_NAMES)


def list_addition_values(study, preset, *, has_additions):
    """Yield the method and the values of its additions, for each row of the matching tables."""
    for table in study.tables:
        for row in table.rows if table.has_additions is has_additions else []:
            method = get_method(row.method or table.method)
            settings = method.settings_class.from_preset(preset, table.settings | row.settings)
            yield method, select_additions(settings)


def select_additions(settings):
    fields = settings.describe_fields()
    return {
        name: getattr(settings, name) for name in fields if fields[name].group == ADDITIONS_GROUP
    }


@parametrize_papers
def test_blocks_have_their_source_and_a_diagram(name):
    blocks = load_paper(name).blocks
    validate_figure(plot_architecture(blocks, blocks[0].name))
    for block in blocks:
        function_name = block.source.replace(":", ".").rpartition(".")[2]
        assert function_name in read_source(block.source).splitlines()[0]


@parametrize_papers
def test_example_run_has_every_output(name):
    paper = load_paper(name)
    method = get_method(name)
    run = load_examples()[name]
    artifacts = load_artifacts(run)
    previews = method.build_previews(method.settings_class())
    available_names = {
        "view": {view.id for view in method.model_views},
        "artifact": {artifact.title for artifact in [*artifacts.image_grids, *artifacts.plots]},
        "preview": {plot.title for plot in previews},
        "curves": {point.curve.id for point in run.load_metric_history()},
    }
    for output in filter(None, [entry.output for entry in [*paper.blocks, *paper.items]]):
        assert set(output.names) <= available_names.get(output.type, set())


@parametrize_papers
def test_claims_test_rows_that_exist_on_the_stated_terms(name):
    paper = load_paper(name)
    for claim in paper.claims:
        assert claim.item in [item.name for item in paper.items]
        for key in filter(None, [claim.as_published, claim.full_protocol, claim.with_additions]):
            spec = get_bundled_table(key).spec
            assert spec.has_additions == (key is claim.with_additions)
            assert {claim.variant, *claim.references} <= {row.name for row in spec.rows}
            assert set(claim.datasets) <= set(spec.datasets)
            assert claim.score in spec.scores


@pytest.mark.parametrize("name", load_bundled_studies())
def test_rows_with_our_additions_have_them_under_the_paper_preset(name):
    study = load_bundled_studies()[name]
    quick_rows = list_addition_values(study, "quick", has_additions=True)
    paper_rows = list_addition_values(study, "paper", has_additions=True)
    for (_, quick_values), (_, paper_values) in zip(quick_rows, paper_rows, strict=True):
        assert paper_values == quick_values


@pytest.mark.parametrize("name", load_bundled_studies())
def test_as_published_rows_have_no_additions(name):
    study = load_bundled_studies()[name]
    for method, values in list_addition_values(study, study.preset, has_additions=False):
        assert values == select_additions(method.settings_class.from_preset("paper"))
