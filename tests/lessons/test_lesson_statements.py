"""The bundled lessons' statements about their figures that neither `claims` nor `numbers` check.

Each test quotes its statement, so that neither the text nor the data can change alone.
"""

import numpy as np
import pytest
import torch

from clustering import KMeans, Spectral, load, score
from clustering.lessons.demos import load_demo
from clustering.lessons.parser import BUNDLED_DIRECTORY, read_lesson
from clustering.lessons.references import load_figure_runs
from clustering.lessons.schema import Figure
from clustering.methods.ae_cnn.networks import FilteredCNN
from clustering.methods.ae_cnn.sparsity_filter import apply_sparsity_filter
from clustering.methods.model_views import ModelViewContext
from clustering.methods.osg_dbn.groups import list_group_members
from clustering.methods.registry import get_method
from clustering.nn.tensors import load_network_input
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.examples import load_examples
from clustering.runs.result import load_result
from clustering.studies.result_tables import build_result_tables
from clustering.studies.store import load_bundled_results
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.lessons import compute_active_units, find_step


def find_figure(lesson_number, statement):
    """Return the first figure of the step that contains `statement`."""
    blocks = [
        getattr(block, "figure", block) for block in find_step(lesson_number, statement).blocks
    ]
    return next(block for block in blocks if isinstance(block, Figure))


def find_runs(lesson_number, statement):
    return load_figure_runs(find_figure(lesson_number, statement))


def find_tables(lesson_number, statement):
    figure = find_figure(lesson_number, statement)
    tables = build_result_tables(load_bundled_results(figure.name))
    return [table for table in tables if not figure.only or table.spec.title in figure.only]


def compute_gamma_gap(graph, n_centers):
    """Divide the smallest γ of the centers by the largest γ of the other samples."""
    sorted_gamma = graph.gamma[graph.ranking]
    return sorted_gamma[n_centers - 1] / sorted_gamma[n_centers]


def sample_brush_disk(rng, center_x, radius, point_count):
    """Simulate filling a disk on the canvas, whose brush scatters points by up to 14 pixels."""
    angles = rng.uniform(0, 2 * np.pi, point_count)
    radii = radius * np.sqrt(rng.random(point_count))
    scatter = 14 * (rng.random((point_count, 2)) - rng.random((point_count, 2)))
    return np.column_stack([center_x + radii * np.cos(angles), radii * np.sin(angles)]) + scatter


def test_three_points_stand_out_in_the_decision_graph():
    (run,) = find_runs(1, "the number of points that stand out in it suggests")
    result = load_result(run)
    assert compute_gamma_gap(result.decision_graph, len(result.dataset.class_names)) > 3


@pytest.mark.parametrize("seed", range(3))
def test_drawing_hint_defeats_only_spectral_clustering(seed):
    find_step(1, "draw two round blobs that touch, and add a small clump far to one side")
    find_step(1, "it makes the clump one cluster and both blobs the other")
    rng = np.random.default_rng(seed)
    blobs = [sample_brush_disk(rng, center_x, 50, 200) for center_x in (200, 300)]
    points = np.concatenate([*blobs, sample_brush_disk(rng, 520, 1, 15)])
    kmeans_labels = KMeans(n_clusters=2).fit(points).labels_
    spectral_labels = Spectral(n_clusters=2).fit(points).labels_
    assert score(np.repeat([0, 1], 200), kmeans_labels[:400])["acc"] > 0.9
    assert score(np.repeat([0, 1], [400, 15]), spectral_labels)["acc"] == 1


def test_embeddings_are_of_the_same_digits_and_the_stated_features():
    first_run, second_run = find_runs(
        2, "the same 3,000 digits. The first is from oriented gradient"
    )
    first_dataset, second_dataset = (load_result(run).dataset for run in (first_run, second_run))
    assert len(first_dataset) == 3000
    assert first_dataset.fingerprint == second_dataset.fingerprint
    assert "oriented gradient" in first_run.summary.steps[0]
    assert second_run.config.settings["features"] == "pixels"


def test_loss_drops_at_the_end_of_early_exaggeration():
    (run,) = find_runs(2, "It drops for a second time at the end of early exaggeration")
    losses = {
        point.x: point.y for point in run.load_metric_history() if point.curve.id == "tsne_kl"
    }
    assert losses[100] - losses[110] > 3 * (losses[90] - losses[100])


def test_far_class_is_many_times_as_far():
    find_step(2, "*far* is many times as far from *wide* as *tight* is")
    dataset = load("uneven")
    centroids = {
        name: dataset.values[dataset.labels == label].mean(axis=0)
        for label, name in enumerate(dataset.class_names)
    }
    far_distance, tight_distance = (
        np.linalg.norm(centroids[name] - centroids["wide"]) for name in ("far", "tight")
    )
    assert far_distance / tight_distance > 5


def test_assignment_can_be_solved():
    assignment = read_lesson(BUNDLED_DIRECTORY / "3-density-peaks.md").assignment
    result = load_result(load_examples()["density-peaks"])

    def compute_run_measures(changes):
        settings = assignment.build_config(changes).build_settings()
        centers, labels = result.decision_graph.partition(
            settings.rule, settings.half_window, settings.jump
        )
        return {"k": len(centers), **score(result.dataset.labels, labels)}

    assert not any(assignment.evaluate_conditions([compute_run_measures({})] * 2).values())
    solution = [compute_run_measures({"jump": jump}) for jump in (0.01, 0.1)]
    assert all(assignment.evaluate_conditions(solution).values())


def test_no_window_reaches_the_number_of_digit_classes():
    demo = load_demo(find_figure(3, "Still wider windows do not reach the true number").name)
    half_window, *others = demo.readout.controls
    for option in half_window.options:
        readout = demo.readout.compute(option.value, *(control.default for control in others))
        n_clusters, mean_n_clusters, _ = (float(number["value"]) for number in readout["numbers"])
        assert max(n_clusters, mean_n_clusters) < 10


def test_peaks_stand_out_more_after_training():
    (run,) = find_runs(3, "see the peaks stand out as the network learns")
    first_round, *_, last_round = load_artifacts(run).rounds
    assert compute_gamma_gap(last_round.graph, 10) > 1.3 * compute_gamma_gap(first_round.graph, 10)
    find_step(3, "Most pseudo-labels are correct")
    assert score(load_result(run).dataset.labels, first_round.clusters)["acc"] > 0.7


def test_weight_normalization_does_not_differ_from_lrn():
    (table,) = find_tables(3, "better than LRN. We find no significant difference")
    for score_name in table.scores:
        cell = table.get_cell("weight normalization", "usps", score_name, reference="LRN")
        assert (cell.verdict, len(cell.values)) == ("same", 5)


def test_window_rule_counts_are_those_of_the_benchmark():
    find_step(3, "for fewer than half of the well-known 2-D datasets that we tried")
    rows = (PROJECT_ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8").splitlines()
    assert any("(the paper's)" in row and "| 5 of 12 |" in row for row in rows)
    assert any(row.startswith("| merge") and "| 10 of 12 |" in row for row in rows)


def test_filter_zeroes_most_values_but_changes_the_pooled_map_little():
    find_step(4, "At ζ = 2 the filter already zeroes most of each feature map")
    find_step(4, "most of what the filter removes was about to be discarded")
    run = load_examples()["ae-cnn"]
    network = FilteredCNN.from_state(load_artifacts(run).weights, run.config.build_settings())
    images = load_network_input(load_result(run).dataset, np.arange(50), network.image_shape[1:])
    with torch.no_grad():
        feature_maps = network.compute_feature_maps(images)
    filtered_maps = apply_sparsity_filter(feature_maps, zeta=2)
    pooled_sums = [network.pool_feature_maps(maps).sum() for maps in (filtered_maps, feature_maps)]
    removed_fraction = 1 - filtered_maps.sum() / feature_maps.sum()
    assert (filtered_maps > 0).float().mean() < 0.2
    assert 1 - pooled_sums[0] / pooled_sums[1] < removed_fraction / 2


def test_filter_has_no_consistent_gain():
    (table,) = find_tables(4, "We find no consistent gain")
    _, filtered_cells = table.build_grid("test_error")[:2]
    assert sum(cell.verdict == "lower" for cell in filtered_cells) < len(filtered_cells) / 2
    find_step(4, "Without them, as in this table, we do not")
    assert "0.0507 (MNIST) and 0.0866 (Yale)" in table.spec.protocol
    assert all(
        cell.mean > (0.0866 if cell.dataset == "yale" else 0.0507) for cell in filtered_cells
    )


def test_several_groups_are_inactive_for_a_typical_digit():
    (run,) = find_runs(5, "For a typical digit, several groups have no active unit")
    settings = run.config.build_settings()
    is_active = compute_active_units(run)
    groups = list_group_members(settings.first_layer, settings.groups, settings.overlap)
    inactive_counts = sum(~is_active[:, members].any(axis=1) for members in groups)
    assert np.median(inactive_counts) >= 3


def test_activations_follow_the_added_noise():
    figure = find_figure(5, "add noise to the image, and see which units are active")
    (run,) = load_figure_runs(figure)
    result = load_result(run)
    context = ModelViewContext(
        dataset=result.dataset,
        features=result.features,
        labels=result.cluster_labels,
        settings=run.config.settings,
        weights=load_artifacts(run).weights,
    )
    (view,) = (view for view in get_method("osg-dbn").model_views if view.id == figure.name)
    clean, noisy = (
        view.build(context, [0], view.controls_class(noise=noise))[-1].values for noise in (0, 0.5)
    )
    assert np.nanmax(np.abs(clean - noisy)) > 0.1


def test_dbn_variants_compare_as_stated():
    (table,) = find_tables(5, "every penalty helps a little, and about equally")
    _, *penalized_cells = (row[0] for row in table.build_grid("test_error"))
    assert all(cell.rating == "better" for cell in penalized_cells)
    assert np.ptp([cell.mean for cell in penalized_cells]) < 0.005

    find_step(5, "overlap makes the activations sparser. That holds, by a little")
    overlap_cell = table.get_cell("OGS", "usps", "hoyer", reference="MN")
    assert overlap_cell.verdict == "higher"
    assert max(overlap_cell.differences) < 0.05
    find_step(5, "That does not hold at equal β")
    assert table.get_cell("OSG", "usps", "hoyer", reference="OVERLAP-L1").verdict != "higher"


def test_dual_autoencoder_ablation_compares_as_stated():
    tables = find_tables(6, "With our additions we exceed them, but then the paper's three")
    paper_cells, our_cells = ([row[0] for row in table.build_grid("acc")] for table in tables)
    find_step(6, "In the paper, each component adds to the score")
    assert (np.diff([cell.published for cell in paper_cells]) > 0).all()
    find_step(6, "we fall short of its scores, far short for the whole model")
    assert all(cell.mean < cell.published for cell in paper_cells)
    assert paper_cells[-1].mean < paper_cells[-1].published - 0.05
    assert all(cell.mean > cell.published for cell in our_cells)
    assert all(cell.verdict == "same" for cell in our_cells[1:])
