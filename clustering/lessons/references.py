"""Check that every name in a block refers to something that exists."""

import os
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path

from clustering.core.toml_errors import InvalidKeyError, attribute_errors
from clustering.datasets.catalog import CATALOG, is_catalog_name
from clustering.exceptions import InputError, make_unknown_name_error
from clustering.execution.processes import THREAD_WAIT_ENVIRONMENT
from clustering.lessons.assignments import Assignment
from clustering.lessons.demos import load_demo, select_options
from clustering.lessons.exercises import Exercise
from clustering.lessons.questions import BaseQuestion
from clustering.lessons.schema import Figure, Question
from clustering.methods.density_peaks.settings import WindowSettings
from clustering.methods.registry import METHODS, get_method
from clustering.metrics.names import LESSON_METRICS
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.config import RunTemplate
from clustering.runs.examples import load_example_configs, load_examples
from clustering.runs.run import Run
from clustering.runs.serialization import TEMPLATE_KEYS
from clustering.studies.store import load_bundled_studies

SINGLE_EXAMPLE_TYPES = ("decision", "gamma", "curves", "probe")


def validate_figure(figure: Figure, *, check_model_views: bool) -> None:
    """Raise `InvalidKeyError` for an unknown name. Checking a model view's name imports torch."""
    _validate_names("examples", "example", figure.examples, load_example_configs())
    if not figure.examples and figure.figure_type not in ("study", "settings", "playground"):
        example_names = ", ".join(load_example_configs())
        raise InvalidKeyError(("show",), f"examples must name at least one of {example_names}.")
    if len(figure.examples) > 1 and figure.figure_type in SINGLE_EXAMPLE_TYPES:
        raise InvalidKeyError(("examples",), "This figure shows one example; remove the others.")
    if figure.settings and figure.figure_type not in ("gamma", "playground"):
        raise InvalidKeyError(
            ("settings",), "Only a gamma or playground figure has this key; remove it."
        )
    _validate_figure_names(figure, check_model_views=check_model_views)


def load_figure_runs(figure: Figure) -> list[Run]:
    """Return the figure's example runs. Raises `InputError` if one cannot be extracted."""
    examples = load_examples() if figure.examples else {}
    for name in figure.examples:
        if name not in examples:
            raise InputError(f"The example {name} cannot be extracted; free disk space.")
    return [examples[name] for name in figure.examples]


def validate_exercise(exercise: Exercise) -> None:
    """Raise `InvalidKeyError` for an unknown name, or a value that is out of range."""
    for run_name, changes in exercise.run_overrides.items():
        run_path = ("runs", run_name)
        with attribute_errors(*run_path):
            template = exercise.build_template(run_name)
        _validate_template(template, exercise.base_directory, changes, run_path)

    _validate_correct_choice(exercise)
    _validate_names("measures", "measure", exercise.measures, LESSON_METRICS)
    with attribute_errors("claims"):
        # Evaluating the claims on empty measures checks their syntax and names.
        exercise.find_failed_claims([{} for _ in exercise.run_overrides])


def validate_question(question: Question, *, check_model_views: bool) -> None:
    """Raise `InvalidKeyError` for an invalid figure, or a value that is out of range."""
    _validate_correct_choice(question)
    if question.figure is not None:
        with attribute_errors("figure"):
            validate_figure(question.figure, check_model_views=check_model_views)


def validate_assignment(assignment: Assignment) -> None:
    """Raise `InvalidKeyError` for an unknown name, or a malformed condition."""
    template = assignment.base_template
    _validate_template(template, assignment.base_directory)
    if "data" in assignment.changeable_keys:
        raise InvalidKeyError(("may_change",), "An assignment has one dataset; remove data.")

    can_change_method = "method" in assignment.changeable_keys
    valid_keys = [key for key in TEMPLATE_KEYS.values() if key != "data"]
    for method_name in METHODS if can_change_method else [template.method]:
        valid_keys += get_method(method_name).settings_class.describe_fields()
    _validate_names("may_change", "setting", assignment.changeable_keys, dict.fromkeys(valid_keys))
    with attribute_errors("conditions"):
        assignment.evaluate_conditions([])


def _validate_figure_names(figure: Figure, *, check_model_views: bool) -> None:
    match figure.figure_type:
        case "study":
            studies = load_bundled_studies()
            _validate_names("name", "study", [figure.name], studies)
            titles = [table.title for table in studies[figure.name].tables]
            _validate_names("only", "table", figure.only, titles)
        case "settings":
            with attribute_errors("name"):
                setting_infos = get_method(figure.name).settings_class.describe_fields()
            _validate_names("only", "setting", figure.only, setting_infos)
        case "gamma":
            with attribute_errors("settings"):
                WindowSettings.from_preset(overrides=figure.settings)
        case "curves":
            points = load_figure_runs(figure)[0].load_metric_history()
            names = [point.curve.id for point in points] + [point.curve.label for point in points]
            _validate_names("only", "curve", figure.only, dict.fromkeys(names))
        case "probe" if check_model_views:
            _validate_names("name", "model view", [figure.name], _list_model_view_names(figure))
        case "playground" if check_model_views:
            with attribute_errors("name"):
                demo = load_demo(figure.name)
            with attribute_errors("settings"):
                options = select_options(demo, figure.settings)
            _validate_names("only", "control", figure.only, options)


def _validate_correct_choice(question: BaseQuestion) -> None:
    choice_number = question.correct_choice_number
    if choice_number is not None and not 1 <= choice_number <= len(question.choices):
        raise InvalidKeyError(
            ("right",),
            f"It must be the position, from 1, of one of the {len(question.choices)} guesses, "
            f"got {choice_number}.",
        )


def validate_image(path: Path) -> None:
    """Raise `InputError` if the image file does not exist."""
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        return
    raise _make_missing_file_error("image", path.name, _list_sibling_names(path))


def _validate_names(
    key: str, category: str, names: Iterable[str], valid_names: Collection[str]
) -> None:
    for name in names:
        if name not in valid_names:
            raise InvalidKeyError((key,), str(make_unknown_name_error(category, name, valid_names)))


def _validate_template(
    template: RunTemplate,
    base_directory: Path,
    changes: Collection[str] = (),
    run_path: tuple[str, ...] = (),
) -> None:
    """Check one run. An error in a key of `changes` is attributed to `run_path`, else to start."""

    def get_key_path(key: str) -> tuple[str, ...]:
        return (*run_path, key) if key in changes else ("start", key)

    with attribute_errors(*get_key_path("method")):
        settings_class = get_method(template.method).settings_class
    with attribute_errors(*get_key_path("data")):
        _validate_dataset_source(template.dataset_source, base_directory)

    setting_names = list(settings_class.describe_fields())
    template_keys = [key for key in TEMPLATE_KEYS.values() if key != "settings"]
    for name in template.settings:
        if name not in setting_names:
            with attribute_errors(*get_key_path(name)):
                valid_names = setting_names + template_keys if name in changes else setting_names
                raise make_unknown_name_error("setting", name, valid_names)

    try:
        template.to_config()
    except InputError as error:
        # The message of an invalid value starts with its key.
        key = str(error).split()[0].removeprefix("n_")
        is_key = key in setting_names + template_keys
        key_path = get_key_path(key if is_key else "preset")
        raise InvalidKeyError(key_path, str(error)) from None


def _validate_dataset_source(source: str, base_directory: Path) -> None:
    path = base_directory / source
    if not is_catalog_name(source) and not os.path.exists(path):  # noqa: PTH110
        raise _make_missing_file_error("dataset", source, [*CATALOG, *_list_sibling_names(path)])


def _list_model_view_names(figure: Figure) -> list[str]:
    run = load_figure_runs(figure)[0]
    if not load_artifacts(run).weights:
        raise InvalidKeyError(
            ("examples",), f"{figure.examples[0]} has no network to view; choose another example."
        )
    for name, value in THREAD_WAIT_ENVIRONMENT.items():  # OpenMP reads these when torch loads.
        os.environ.setdefault(name, value)
    views = get_method(run.config.method).model_views
    return [view.id for view in views] + [view.title for view in views]


def _list_sibling_names(path: Path) -> list[str]:
    return [sibling.name for sibling in path.parent.glob("*")]


def _make_missing_file_error(category: str, name: str, valid_names: list[str]) -> InputError:
    if get_close_matches(name.lower(), valid_names, n=1):
        return make_unknown_name_error(category, name, valid_names)
    return InputError(f"There is no {category} {name!r}; add it to the lesson's directory.")
