"""The schema of a study file and of its results. docs/studies.md documents the file format.

A study is a list of tables, each a grid of variants × datasets × seeds. The tables given to
`make_model_config` map attributes to stored keys. The stored keys and their order determine
`Study.id`, so neither may change, and a key that is added later is omitted while it is None.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from clustering.core.presets import Preset
from clustering.core.settings import validate_integer
from clustering.datasets.load_options import LoadOptions
from clustering.exceptions import InputError
from clustering.methods.registry import get_method
from clustering.metrics.names import STUDY_METRICS
from clustering.runs.config import RunConfig
from clustering.runs.serialization import make_model_config

type SplitType = Literal["predefined", "by_object", "by_sample"]
type ScoreCurves = dict[str, list[tuple[float, float]]]

MAX_TRIAL_COUNT = 2000
MAX_SEED_COUNT = 100
MAX_SWEPT_SETTINGS = 2
ID_HASH_LENGTH = 8

# 5×2 cross-validation: five random splits into halves, with each half used once as the test set.
FIVE_BY_TWO_REPETITIONS = 5
FIVE_BY_TWO_FOLDS = 2


def _declare_optional() -> Any:
    """Return a field that defaults to None, and is then not stored."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Variant(BaseModel):
    """One row of a table.

    Attributes:
        method: Overrides the table's method, unless empty.
        settings: Override the table's settings.
        published_row: The matching row of the table's `published_source`.
    """

    model_config = make_model_config(
        {"name": "name", "method": "method", "settings": "settings", "published_row": "published"},
        frozen=True,
        extra="forbid",
    )

    name: str
    method: str = ""
    settings: dict[str, Any] = {}
    published_row: str = ""


class ExplainedSetting(BaseModel):
    """A setting whose effect a table measures. The Train page shows this beside its control.

    Attributes:
        variants: The rows to show, starting with the reference. Empty means all rows.
        other_methods: Methods, besides the table's, that have the same setting.
    """

    model_config = make_model_config(
        {"setting": "setting", "variants": "variants", "other_methods": "also_for"},
        frozen=True,
        extra="forbid",
    )

    setting: str
    variants: list[str] = []
    other_methods: list[str] = []


class TableSpec(BaseModel):
    """The definition of one table: variants in rows, datasets in columns.

    Attributes:
        protocol: The note under the table, which states where it departs from the paper.
        n_clusters: K, or "classes" for each dataset's class count. None is the method's default.
        sweep: Values of one or two settings. Each combination is a row, instead of `variants`.
        reference: The variant that the others are tested against. Empty means the first.
        published_source: The source in published.csv whose scores are shown beside ours.
        includes_all_published: Whether to list that source's rows that match no variant.
        is_five_by_two: Whether 5×2 cross-validation replaces the study's seeds.
        views: The figures to offer for each row.
        seed_count: Overrides the study's number of seeds.
        paper_item: The paper's table or figure that this repeats, such as "Yang et al., Table 4".
        has_additions: Whether the rows use our additions to the paper's method. None if the table
            does not test a paper's method.
    """

    model_config = make_model_config(
        {
            "title": "title",
            "protocol": "protocol",
            "datasets": "data",
            "load_options": "reading",
            "max_samples": "limit",
            "n_clusters": "clusters",
            "method": "method",
            "settings": "settings",
            "variants": "variants",
            "sweep": "sweep",
            "reference": "reference",
            "scores": "scores",
            "published_source": "published",
            "includes_all_published": "lists_others",
            "is_five_by_two": "five_by_two",
            "views": "show",
            "explained_settings": "explains",
            "seed_count": "seeds",
            "paper_item": "repeats",
            "has_additions": "additions",
        },
        frozen=True,
        extra="forbid",
    )

    title: str
    protocol: str = ""
    datasets: list[str] = Field(min_length=1)
    load_options: LoadOptions = LoadOptions()
    max_samples: int | None = None
    n_clusters: int | Literal["classes"] | None = None
    method: str = ""
    settings: dict[str, Any] = {}
    variants: list[Variant] = []
    sweep: dict[str, list[Any]] = {}
    reference: str = ""
    scores: list[str] = Field(default=["acc", "nmi"], min_length=1)
    published_source: str = ""
    includes_all_published: bool = False
    is_five_by_two: bool = False
    views: list[Literal["maps", "curves", "filters"]] = []
    explained_settings: list[ExplainedSetting] = []
    seed_count: Annotated[int, Field(ge=1, le=MAX_SEED_COUNT)] | None = _declare_optional()
    paper_item: str | None = _declare_optional()
    has_additions: bool | None = _declare_optional()

    @model_validator(mode="after")
    def _validate_rows_and_scores(self) -> Self:
        if len(self.sweep) > MAX_SWEPT_SETTINGS:
            raise ValueError(f"sweep must have one or two settings, got {len(self.sweep)}")
        row_names = [row.name for row in self.rows]
        if not row_names:
            raise ValueError("the table has no rows; add variants, or a sweep with values")
        if len(set(row_names)) < len(row_names):
            raise ValueError(f"variants must have unique names, got {row_names}")
        if self.reference and self.reference not in row_names:
            raise ValueError(f"reference must be one of {row_names}, got {self.reference!r}")
        for score in self.scores:
            if score not in STUDY_METRICS:
                raise ValueError(f"scores must be among {', '.join(STUDY_METRICS)}, got {score!r}")
        return self

    @property
    def rows(self) -> list[Variant]:
        """The listed variants, or one variant for each combination of the swept values."""
        if not self.sweep:
            return self.variants
        variants = []
        for values in product(*self.sweep.values()):
            settings = dict(zip(self.sweep, values, strict=True))
            name = ", ".join(f"{setting} = {value}" for setting, value in settings.items())
            variants.append(Variant(name=name, settings=settings))
        return variants

    @property
    def has_shared_pretraining(self) -> bool:
        """Whether two rows differ only in settings that apply after pretraining."""
        pretraining_keys = []
        for row in self.rows:
            method = get_method(row.method or self.method)
            if later_names := method.settings_class.post_pretraining_fields:
                settings = method.settings_class.from_preset(overrides=self.settings | row.settings)
                pretraining_keys.append(settings.model_dump_json(exclude=set(later_names)))
        return len(set(pretraining_keys)) < len(pretraining_keys)


class Trial(NamedTuple):
    """One repetition of one table cell. It is stored as a JSON list, in this order."""

    table_index: int
    variant: str
    dataset: str
    seed: int
    fold: int


class Study(BaseModel):
    """A named list of tables that have the same seeds and preset."""

    model_config = make_model_config(
        {
            "name": "name",
            "description": "about",
            "seed_count": "seeds",
            "preset": "preset",
            "tables": "tables",
        },
        frozen=True,
        extra="forbid",
    )

    name: str
    description: str
    seed_count: int = 3
    preset: Preset = "quick"
    tables: list[TableSpec] = Field(min_length=1)

    @property
    def id(self) -> str:
        """The name of the study's directory, which is the same for equal studies."""
        digest = hashlib.sha256(encode_compact_json(self)).hexdigest()
        return f"{self.name}-{digest[:ID_HASH_LENGTH]}"

    def with_overrides(
        self,
        *,
        datasets: Sequence[str] = (),
        seed_count: int | None = None,
        preset: str | None = None,
        max_samples: int | None = None,
    ) -> Self:
        """Return a copy with these values in every table. An omitted value is unchanged.

        A table's `protocol` describes its own datasets and preset, so others remove it.

        Raises:
            InputError: The copy has too many trials, or a trial has an invalid configuration.
        """
        table_overrides: dict[str, Any] = {}
        if datasets:
            table_overrides["datasets"] = list(dict.fromkeys(datasets))
        if max_samples is not None:
            table_overrides["max_samples"] = max_samples
        if seed_count is not None:
            table_overrides["seed_count"] = None

        tables = []
        for table in self.tables:
            is_as_described = set(datasets) <= set(table.datasets) and preset in (
                None,
                "",
                self.preset,
            )
            protocol = table.protocol if is_as_described else ""
            tables.append(table.model_copy(update=table_overrides | {"protocol": protocol}))

        study_overrides: dict[str, Any] = {"tables": tables}
        if seed_count is not None:
            study_overrides["seed_count"] = validate_integer("seeds", seed_count, 1, MAX_SEED_COUNT)
        if preset:
            study_overrides["preset"] = preset

        study = self.model_copy(update=study_overrides)
        study._validate_trials()
        return study

    def list_trials(self) -> list[Trial]:
        """List the trials in training order: a table gets one seed in every cell first."""
        trials = []
        for table_index, table in enumerate(self.tables):
            if table.is_five_by_two:
                seeds = range(FIVE_BY_TWO_REPETITIONS)
                folds = range(FIVE_BY_TWO_FOLDS)
            else:
                seeds = range(table.seed_count or self.seed_count)
                folds = range(1)
            for seed, fold, dataset, variant in product(seeds, folds, table.datasets, table.rows):
                trials.append(Trial(table_index, variant.name, dataset, seed, fold))
        return trials

    def build_run_config(
        self, trial: Trial, *, n_classes: int = 0, device: str = "auto"
    ) -> RunConfig:
        """Build the configuration of a trial's run.

        Args:
            trial: One of `list_trials()`.
            n_classes: The dataset's class count. It is K if the table has `clusters = "classes"`,
                unless it is below 2, which leaves K to the method.
            device: The device to request.
        """
        table = self.tables[trial.table_index]
        variant = next(row for row in table.rows if row.name == trial.variant)
        overrides = table.settings | variant.settings
        if table.is_five_by_two:
            overrides |= {"test_fraction": 0.5, "swap_parts": bool(trial.fold)}

        if table.n_clusters == "classes":
            n_clusters = n_classes if n_classes > 1 else None
        else:
            n_clusters = table.n_clusters

        return RunConfig.create(
            variant.method or table.method,
            trial.dataset,
            preset=self.preset,
            overrides=overrides,
            n_clusters=n_clusters,
            seed=trial.seed,
            max_samples=table.max_samples,
            device=device,
            load_options=table.load_options,
        )

    def _validate_trials(self) -> None:
        trials = self.list_trials()
        if len(trials) > MAX_TRIAL_COUNT:
            raise InputError(
                f"A study can have at most {MAX_TRIAL_COUNT:,} runs, got {len(trials):,}; "
                "use fewer values or seeds."
            )
        for trial in trials:
            self.build_run_config(trial)


class TrialResult(BaseModel):
    """The scores of a finished trial, or the reason for its failure.

    Attributes:
        run_id: None if no run was created, and in bundled results.
        scores: The run's metrics, `n_clusters` and `seconds`.
        split: How the test set was selected, if the run has one.
        features_digest: A hash of the run's features, which identifies its feature space.
        curves: In a table that shows curves, the (round or step, score) points of ACC and NMI.
        hardware: In bundled results, the processor that trained the trial, if it was recorded.
    """

    model_config = make_model_config(
        {
            "trial": "trial",
            "run_id": "run",
            "scores": "scores",
            "failure": "failure",
            "split": "split",
            "features_digest": "features",
            "curves": "curves",
            "hardware": "hardware",
        }
    )

    trial: Trial
    run_id: str | None = None
    scores: dict[str, float | None] = {}
    failure: str | None = None
    split: SplitType | None = _declare_optional()
    features_digest: str | None = _declare_optional()
    curves: ScoreCurves | None = _declare_optional()
    hardware: str | None = _declare_optional()


class StudyResults(BaseModel):
    """The content of results.json: a study, and the results of its trials that have ended."""

    model_config = make_model_config(
        {
            "study": "study",
            "trial_results": "outcomes",
            "created": "made",
            "devices": "devices",
            "method_versions": "versions",
        }
    )

    study: Study
    trial_results: list[TrialResult] = []
    created: date | None = None
    devices: list[str] = []
    method_versions: dict[str, int] = {}


def encode_compact_json(model: BaseModel, *, exclude_defaults: bool = False) -> bytes:
    """Return a study or its results as one line of JSON."""
    try:
        return model.model_dump_json(exclude_defaults=exclude_defaults).encode()
    except ValueError:  # A path that is not valid UTF-8 contains surrogates.
        return json.dumps(model.model_dump(mode="json", exclude_defaults=exclude_defaults)).encode()


def build_sweep_study(
    config: RunConfig, raw_values: Mapping[str, Sequence[Any]], seed_count: int
) -> Study:
    """Build a study that varies one or two settings of a run and keeps the others.

    Args:
        config: The configuration of the base run.
        raw_values: The values to try, by setting name. Strings are parsed; duplicates are removed.
        seed_count: The number of seeds for each combination of values.
    """
    if not 1 <= len(raw_values) <= MAX_SWEPT_SETTINGS or not all(raw_values.values()):
        raise InputError("A sweep needs one or two settings, with at least one value for each.")
    method = get_method(config.method)

    sweep = {}
    for name, candidates in raw_values.items():
        values = [
            getattr(method.settings_class.from_preset(overrides={name: candidate}), name)
            for candidate in candidates
        ]
        sweep[name] = list(dict.fromkeys(values))

    # Values that other settings fix are omitted, because they may depend on the swept ones.
    omitted_names = {*sweep, *config.build_settings().get_fixed_values()}
    base_settings = {
        name: value
        for name, value in config.get_overrides(config.preset).items()
        if name not in omitted_names
    }

    scores = ["acc", "nmi", "silhouette", "n_clusters", "seconds"]
    if method.has_classifier:
        scores.insert(0, "test_error")

    table = TableSpec(
        title=f"{config.method}: {' × '.join(sweep)}",
        datasets=[config.dataset_source],
        load_options=config.load_options,
        max_samples=config.max_samples,
        n_clusters=config.n_clusters,
        method=config.method,
        settings=base_settings,
        sweep=sweep,
        scores=scores,
    )
    study = Study(name="sweep", description=f"Your sweep of {table.title}.", tables=[table])
    return study.with_overrides(seed_count=seed_count, preset=config.preset)
