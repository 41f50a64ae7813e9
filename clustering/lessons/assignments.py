"""An assignment: the student finds settings whose runs meet the lecturer's conditions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from clustering.lessons.claims import Measures, evaluate_claim
from clustering.lessons.exercises import MAX_RUN_COUNT, resolve_dataset_path
from clustering.methods.registry import get_method
from clustering.runs.config import RunConfig, RunTemplate
from clustering.runs.serialization import make_model_config


class Assignment(BaseModel):
    """Homework that `clusterlab grade --lesson` marks.

    Attributes:
        task: The instructions, in Markdown.
        base_template: The dataset, and the configuration that every run starts from.
        changeable_keys: The settings and template keys that the student may change. The key
            "settings" stands for every setting.
        run_names: What each run to submit is for. The runs are A, B, ... in `conditions`.
        conditions: Comparisons that the runs must satisfy; see `lessons.claims`.
        base_directory: The lesson file's directory, against which a dataset path is resolved.
    """

    model_config = make_model_config(
        {
            "task": "task",
            "base_template": "start",
            "changeable_keys": "may_change",
            "run_names": "runs",
            "conditions": "conditions",
            "base_directory": "base_directory",  # The parser sets this key.
        },
        frozen=True,
        extra="forbid",
    )

    task: str
    base_template: RunTemplate
    changeable_keys: list[str] = []
    run_names: list[str] = Field(default=["Your run"], min_length=1, max_length=MAX_RUN_COUNT)
    conditions: list[str] = []
    base_directory: SkipJsonSchema[Path]

    def build_config(self, changes: Mapping[str, Any] | None = None) -> RunConfig:
        """Return the starting configuration with `changes`; see `RunTemplate.apply_changes`."""
        changes = changes or {}
        template = self.base_template
        if changes.get("method", template.method) != template.method:
            template = template.model_copy(update={"settings": {}})  # They are the old method's.
        config = template.apply_changes(changes).to_config()
        return resolve_dataset_path(config, self.base_directory)

    def find_forbidden_changes(self, config: RunConfig) -> list[str]:
        """Return the keys in which `config` differs from the start, although it may not.

        Datasets are compared by name. A permitted change of method or preset brings its own
        default settings, against which those of `config` are then compared.
        """
        start = self.build_config().strip_paths()
        config = config.strip_paths()
        is_changed_by_key = {
            "data": (config.dataset_source, config.load_options)
            != (start.dataset_source, start.load_options),
            "method": config.method != start.method,
            "clusters": config.n_clusters != start.n_clusters,
            "seed": config.seed != start.seed,
            "limit": config.max_samples != start.max_samples,
        }
        # A preset is only a set of values, so a forbidden one shows as changed settings.
        if "settings" not in self.changeable_keys:
            for name, value in self._build_expected_settings(config).items():
                is_changed_by_key[name] = config.settings.get(name, value) != value
        return [
            key
            for key, is_changed in is_changed_by_key.items()
            if is_changed and key not in self.changeable_keys
        ]

    def evaluate_conditions(self, measures_by_run: Sequence[Measures]) -> dict[str, bool]:
        """Return whether each condition holds. One that needs a missing run does not."""
        missing_count = len(self.run_names) - len(measures_by_run)
        padded_measures = [*measures_by_run, *[{}] * missing_count]
        return {
            condition: evaluate_claim(condition, padded_measures) for condition in self.conditions
        }

    def _build_expected_settings(self, config: RunConfig) -> dict[str, Any]:
        """Return the settings that a run of the method of `config` has if none is changed."""
        start = self.base_template
        preset = config.preset if "preset" in self.changeable_keys else start.preset
        settings_class = get_method(config.method).settings_class
        overrides = start.settings if config.method == start.method else {}
        # A permitted change, such as a variant, can determine the values of other settings.
        permitted_values = {
            name: value for name, value in config.settings.items() if name in self.changeable_keys
        }
        values = settings_class.presets.get(preset, {}) | overrides | permitted_values
        settings = settings_class.model_construct(**values)
        expected_values = dict(settings) | settings.get_fixed_values()
        return config.model_copy(update={"settings": expected_values}).strip_paths().settings
