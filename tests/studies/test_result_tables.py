"""Result tables, and their export."""

import csv
import io
import shutil
import subprocess

import pytest

from clustering.export.recognition import is_export_of_stored_result
from clustering.export.study_tables import (
    LATEX_DEFINITIONS,
    format_study_csv,
    format_study_latex,
    format_study_markdown,
)
from clustering.studies.result_tables import FEATURE_SPACE_NOTE, ResultTable
from clustering.studies.schema import Study, StudyResults, TableSpec, TrialResult, Variant
from clustering.studies.store import StudyJob, load_bundled_results
from tests.helpers.studies import enqueue_and_run_study

REFERENCE_SCORES = [0.5, 0.6, 0.7]
NAME_WITH_MARKUP = r"=a_b|<i>&50% \input{x}"


def make_study_results(scores, variant_name="b", score_name="acc", **table_fields):
    """Return results for the reference "a" and one other variant. None is a failed trial."""
    variants = [
        Variant(name="a", method="kmeans", published_row="K-means"),
        Variant(name=variant_name, method="kmeans"),
    ]
    table = TableSpec(
        title=variant_name, datasets=["usps"], variants=variants, scores=["acc"], **table_fields
    )
    study = Study(name="x", description="", tables=[table])
    scores_by_variant = {"a": REFERENCE_SCORES, variant_name: scores}
    trial_results = []
    for trial in study.list_trials():
        score = scores_by_variant[trial.variant][trial.seed]
        failure = "Training failed." if score is None else None
        trial_results.append(TrialResult(trial=trial, scores={score_name: score}, failure=failure))
    return StudyResults(study=study, trial_results=trial_results)


@pytest.mark.parametrize(
    ("scores", "expected_text"),
    [
        ([0.52, 0.621, 0.72], "0.620 ± 0.100 (3) ▲ better"),
        ([0.48, 0.579, 0.68], "0.580 ± 0.100 (3) ▼ worse"),
        ([0.7, 0.5, 0.9], "0.700 ± 0.200 (3) ≈"),
        ([0.5, 0.6, 0.7], "0.600 ± 0.100 (3) ≈"),
        ([0.4, None, None], "0.400 (1), 2 failed"),
        ([None, None, None], "3 failed"),
    ],
)
def test_cell_shows_mean_std_count_and_verdict(scores, expected_text):
    table = ResultTable(make_study_results(scores), index=0)
    assert str(table.get_cell("b", "usps", "acc")) == expected_text


@pytest.mark.parametrize(
    ("score_name", "expected_suffix"),
    [("acc", "▼ worse"), ("test_error", "▼ better"), ("hoyer", "▼")],
)
def test_mark_says_whether_a_lower_score_is_better(score_name, expected_suffix):
    table = ResultTable(make_study_results([0.4, 0.5, 0.6], score_name=score_name), index=0)
    assert str(table.get_cell("b", "usps", score_name)).endswith(expected_suffix)


@pytest.mark.slow
@pytest.mark.usefixtures("in_process_worker")
def test_silhouette_is_tested_only_within_one_feature_space():
    variants = [
        Variant(name="reference"),
        Variant(name="same features", settings={"restarts": 1}),
        Variant(name="other features", settings={"features": "gradients"}),
    ]
    spec = TableSpec(
        title="T",
        method="kmeans",
        datasets=["digits"],
        max_samples=100,
        variants=variants,
        scores=["silhouette"],
    )
    study = Study(name="x", description="", seed_count=2, tables=[spec])
    table = ResultTable(enqueue_and_run_study(study, worker_count=1)[1], index=0)
    assert table.get_cell("same features", "digits", "silhouette").verdict is not None
    assert table.get_cell("other features", "digits", "silhouette").verdict is None
    assert FEATURE_SPACE_NOTE in table.notes


def test_silhouette_without_a_features_digest_has_no_mark():
    table = ResultTable(make_study_results([1, 1, 1], score_name="silhouette"), index=0)
    assert str(table.get_cell("b", "usps", "silhouette")) == "1.000 ± 0.000 (3)"


@pytest.mark.parametrize(("setting_name", "expected"), [("zeta", None), ("kernels", "higher")])
def test_seconds_have_no_mark_if_rows_share_their_pretraining(setting_name, expected):
    sweep = {setting_name: [8, 16]}
    spec = TableSpec(title="T", method="ae-cnn", datasets=["usps"], sweep=sweep, scores=["seconds"])
    study = Study(name="x", description="", tables=[spec])
    trial_results = [
        TrialResult(trial=trial, scores={"seconds": 9 if trial.variant.endswith("16") else 5})
        for trial in study.list_trials()
    ]
    table = ResultTable(StudyResults(study=study, trial_results=trial_results), index=0)
    assert table.build_grid("seconds")[1][0].verdict == expected


def test_silhouette_replaces_scores_that_no_trial_has():
    table = ResultTable(make_study_results([1, 1, 1], score_name="silhouette"), index=0)
    assert table.scores == ["silhouette"]
    assert str(table.get_cell("b", "usps", "acc")) == "–"


def test_published_scores_have_a_separate_column():
    results = make_study_results(
        [1, 1, 1], published_source="Yang et al. (CVPR 2019), Table 3", includes_all_published=True
    )
    header, reference_row, *other_rows = ResultTable(results, index=0).format_rows("acc")
    assert header == ["ACC", "usps", "usps, published"]
    assert reference_row == ["a", "0.600 ± 0.100 (3)", "0.668"]
    assert ["JULE", "", "0.950"] in other_rows
    assert "K-means" not in [row[0] for row in other_rows]


def test_csv_export_escapes_formulas():
    content = format_study_csv(make_study_results([1, 1, 1], NAME_WITH_MARKUP))
    records = list(csv.DictReader(io.StringIO(content.decode())))
    assert records[1]["variant"].startswith("'=a_b")


def test_markdown_export_escapes_markup():
    markdown = format_study_markdown(make_study_results([1, 1, 1], NAME_WITH_MARKUP))
    assert r"| =a\_b\|\<i\>\&50% \\input{x} |" in markdown


def test_latex_export_escapes_commands():
    latex = format_study_latex(make_study_results([1, 1, 1], NAME_WITH_MARKUP))
    assert r"=a\_b$|$$<$i$>$\&50\% \textbackslash{}input\{x\} & 1.000 $\pm$" in latex
    assert latex.isascii()
    assert r"\toprule" in latex


def test_latex_has_commands_for_greek_letters_and_math_symbols():
    latex = format_study_latex(make_study_results(REFERENCE_SCORES, variant_name="α ≥ σ² → Ω"))
    assert r"$\alpha$ $\geq$ $\sigma$$^{2}$ $\rightarrow$ $\Omega$" in latex


def test_latex_has_a_fallback_for_characters_that_pdflatex_lacks():
    latex = format_study_latex(make_study_results(REFERENCE_SCORES, variant_name="é猫"))
    assert r"é\clusterlabchar{猫}{732B} &" in latex
    assert r"\providecommand{\clusterlabchar}" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="requires pdflatex")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(tmp_path, packages):
    names = [NAME_WITH_MARKUP, 'α ≥ σ² 猫 кот 😀 "þ" \x07', "[a]*"]
    all_results = [make_study_results([1, 1, 1], name) for name in names]
    all_results.append(load_bundled_results("sparsity-filter"))
    body = "\n".join(map(format_study_latex, all_results))
    document = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{body}"
    (tmp_path / "tables.tex").write_text(document + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "tables.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert (b"Overfull" in process.stdout) == ("graphicx" not in packages)


def test_table_in_the_released_wording_is_recognized_until_edited(tmp_path):
    results = make_study_results([1, 1, 1])
    job = StudyJob.from_study(results.study)
    job.enqueue_study(results.study)
    job.write_results(results)
    released_text = (
        format_study_latex(results)
        .replace("(number of seeds). Compared with", "(seeds). Against")
        .replace("not significantly different", "within the noise between seeds")
        .replace("all samples", "all the items")
        .replace(LATEX_DEFINITIONS[r"\clusterlabfit"], "")
        .replace("\\clusterlabfit{%\n", "")
        .replace(r"\end{tabular}}", r"\end{tabular}")
        .replace(" better", "")
    )
    path = tmp_path / "table.tex"

    path.write_bytes(released_text.encode())
    assert is_export_of_stored_result(path)
    path.write_bytes(released_text.replace("Mean", "Our mean").encode())
    assert not is_export_of_stored_result(path)


def test_note_states_the_recorded_split():
    results = make_study_results(REFERENCE_SCORES)
    assert "split" not in ResultTable(results, index=0).protocol_note
    results.trial_results[0].split = "by_object"
    assert "usps is split at random, by object." in ResultTable(results, index=0).protocol_note
