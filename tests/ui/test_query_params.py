"""A URL restores its page, starts no job, and produces a warning for each invalid value."""

import pytest

from clustering.datasets.load_options import LoadOptions
from clustering.exceptions import InputError
from clustering.runs import store
from clustering.runs.config import RunConfig
from clustering.runs.examples import load_example_configs, load_examples
from clustering.runs.result import load_result
from clustering.ui.layout import Page
from clustering.ui.query_params import build_train_query, make_choice_parser, parse_local_path
from tests.helpers.pages import find_widget_by_label, get_plain_text, open_page
from tests.helpers.runs import create_finished_run

pytestmark = pytest.mark.usefixtures("idle_queue")


def submit_train_page(query, **session_state):
    """Open the Train page with `query`, click Train, and return the submitted config."""
    app = open_page(Page.TRAIN, query, **session_state)
    assert not app.warning
    assert store.list_runs() == []
    find_widget_by_label(app.button, "Train").click().run()
    return store.list_runs()[0].config


@pytest.mark.slow
def test_train_url_restores_all_selections():
    app = open_page(Page.TRAIN)
    find_widget_by_label(app.selectbox, "Dataset").select("digits")
    find_widget_by_label(app.selectbox, "Method").select("dual-ae").run()
    find_widget_by_label(app.number_input, "Clusters K").set_value(4)
    find_widget_by_label(app.toggle, "Spectral network SN").set_value(False)
    find_widget_by_label(app.select_slider, "Prior weight γ").set_value(3.0).run()
    query = dict(app.query_params)
    assert set(query) == {"data", "method", "clusters", "spectral_net", "prior_weight"}

    overrides = {"spectral_net": False, "prior_weight": 3}
    expected = RunConfig.create("dual-ae", "digits", overrides=overrides, n_clusters=4)
    assert submit_train_page(query) == expected


@pytest.mark.parametrize("example_name", load_example_configs())
def test_example_rerun_link_changes_one_value(example_name):
    example = load_example_configs()[example_name]
    expected = example.apply_changes(example.suggested_change).to_config()
    assert len(example.suggested_change) == 1
    assert expected != example.to_config()
    # The URL overrides values that the session already has.
    assert submit_train_page(build_train_query(expected), seed=7, preset="paper") == expected


def test_url_accepts_path_and_value_between_slider_steps(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("1,2\n3,4\n5,7\n")
    expected = RunConfig.create("density-peaks", str(path.resolve()), overrides={"jump": 0.0123})
    assert submit_train_page(build_train_query(expected)) == expected


def test_train_query_uses_documented_parameter_names():
    load_options = LoadOptions.create(page=1, channels="0,2")
    config = RunConfig.create(
        "kmeans", "digits", n_clusters=3, max_samples=50, load_options=load_options
    )
    assert build_train_query(config) == {
        "method": "kmeans",
        "data": "digits",
        "preset": "quick",
        "clusters": "3",
        "seed": "0",
        "limit": "50",
        "page": "1",
        "channels": "0,2",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "name", "value", "expected_message"),
    [
        (Page.TRAIN, "method", "atuo", "did you mean"),
        (Page.TRAIN, "data", "mnst-test", "did you mean"),
        (Page.TRAIN, "data", "//host/share", "network path"),
        (Page.TRAIN, "rounds", "999", "from 0 to 30"),
        (Page.TRAIN, "exaggeration", "nan", "from 1 to 12"),
        (Page.TRAIN, "ronuds", "3", "did you mean"),
        (Page.TRAIN, "seed", "-1", "integer"),
        pytest.param(Page.TRAIN, "clusters", "9" * 5000, "integer", id="very-long-integer"),
        (Page.EXPLORE, "run", "../../x", "no run"),
        (Page.EXPLORE, "colour", "**b**", "choose from"),
        (Page.EXPLORE, "item", "10000", "none of this run's 3,000 samples"),
        (Page.EXPLORE, "tab", "x", "choose from"),
        (Page.DECISION_GRAPH, "centres", "1,x", "integer"),
        (Page.DECISION_GRAPH, "half_window", "0", "from 1 to 20"),
        (Page.COMPARE, "runs", "example-auto,x", "no run"),
        (Page.ABLATIONS, "study", "x", "choose from"),
        (Page.LESSONS, "lesson", "../x", "choose from"),
    ],
)
def test_invalid_value_is_ignored_with_warning(page, name, value, expected_message):
    app = open_page(page, {name: value})
    warning = get_plain_text(app.warning[0])
    assert f"“{name}”" in warning
    assert expected_message in warning
    assert not app.error
    assert store.list_runs() == []


@pytest.mark.slow
def test_explore_url_restores_run_and_view_without_computing_embedding():
    run = create_finished_run()
    create_finished_run(seed=1)  # The newest run, which would be the default.
    query = {
        "run": run.id,
        "colour": "class",
        "view": "t-sne",
        "perplexity": "40",
        "item": "7",
        "tab": "data quality",
    }
    app = open_page(Page.EXPLORE, query)
    assert dict(app.query_params) == query
    assert run.list_embedding_jobs() == []
    assert find_widget_by_label(app.selectbox, "Color by").value == "class"
    assert find_widget_by_label(app.slider, "Perplexity").value == 40
    headings = {subheader.value for subheader in app.subheader}
    assert {"Nearest neighbors", "Near-duplicates: 0"} <= headings


def test_url_with_capitalized_labels_is_rewritten_to_ids():
    query = {"run": "example-auto", "colour": "Class", "view": "PCA", "tab": "Confusion matrix"}
    app = open_page(Page.EXPLORE, query)
    assert not app.warning
    assert dict(app.query_params) == {name: value.lower() for name, value in query.items()}


def test_decision_graph_url_restores_rule():
    query = {"run": "example-density-peaks", "rule": "window", "half_window": "5", "jump": "0.005"}
    app = open_page(Page.DECISION_GRAPH, query)
    assert find_widget_by_label(app.metric, "Clusters K").value == "10"


@pytest.mark.slow
def test_model_view_url_restores_images():
    run = load_examples()["dual-ae"]
    first_id, second_id = map(str, load_result(run).dataset.names[[4, 9]])
    query = {"run": run.id, "tab": "model internals", "image_a": first_id, "image_b": second_id}
    app = open_page(Page.EXPLORE, query)
    assert find_widget_by_label(app.text_input, "Image A").value == first_id
    assert find_widget_by_label(app.text_input, "Image B").value == second_id


def test_choice_parser_prefers_exact_match():
    parse_column = make_choice_parser("colour", ["plate", "Plate"])
    assert parse_column("Plate") == "Plate"
    assert parse_column("PLATE") == "plate"


@pytest.mark.parametrize("text", ["//host/share", r"\\host\share", ' "//host/share"'])
def test_parse_local_path_rejects_unc_path(text):
    with pytest.raises(InputError, match="network path"):
        parse_local_path(text)
