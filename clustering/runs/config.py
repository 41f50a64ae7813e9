"""The configuration of a run: method, dataset and settings."""

from collections.abc import Callable, Mapping
from pathlib import PurePath, PureWindowsPath
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel

from clustering.core.settings import Settings, validate_integer
from clustering.datasets.catalog import is_catalog_name
from clustering.datasets.load_options import LoadOptions
from clustering.exceptions import InputError
from clustering.methods.registry import get_method
from clustering.runs.serialization import CONFIG_KEYS, TEMPLATE_KEYS, make_model_config

if TYPE_CHECKING:
    from clustering.datasets.image_set import ImageSet


class RunConfig(BaseModel):
    """All inputs of a run.

    `create` validates them. A stored configuration is read without validation against its method,
    so that the run still opens if the method has changed.

    Attributes:
        dataset_source: A catalog name or an absolute path; "./NAME" after `strip_paths`.
        settings: The value of every setting, including those that the preset supplies.
        n_clusters: The requested K, or None for the default.
        max_samples: Size of the random sample to cluster, or None for the whole dataset.
    """

    model_config = make_model_config(CONFIG_KEYS, frozen=True)

    method: str
    dataset_source: str
    preset: str
    settings: dict[str, Any]
    n_clusters: int | None
    seed: int
    max_samples: int | None
    device: str
    load_options: LoadOptions = LoadOptions()

    @classmethod
    def create(
        cls,
        method: str,
        dataset_source: str,
        *,
        preset: str = "quick",
        overrides: Mapping[str, Any] | None = None,
        n_clusters: int | None = None,
        seed: int = 0,
        max_samples: int | None = None,
        device: str = "auto",
        load_options: LoadOptions | None = None,
    ) -> Self:
        """Validate the arguments, and resolve the preset and `overrides` to complete settings."""
        settings = get_method(method).settings_class.from_preset(preset, overrides)
        if n_clusters is not None:
            n_clusters = validate_integer("n_clusters", n_clusters, minimum=1)
        seed = validate_integer("seed", seed, minimum=0)
        if max_samples is not None:
            max_samples = validate_integer("limit", max_samples, minimum=2)
        return cls(
            method=method,
            dataset_source=dataset_source,
            preset=preset,
            settings=settings.model_dump(),
            n_clusters=n_clusters,
            seed=seed,
            max_samples=max_samples,
            device=device,
            load_options=load_options or LoadOptions(),
        )

    @property
    def has_source_path(self) -> bool:
        """Whether `dataset_source` is an absolute path, and not just the dataset's name."""
        return PurePath(self.dataset_source).is_absolute()

    def build_settings(self) -> Settings:
        """Return `settings` as an instance of the method's settings class.

        Raises:
            InputError: A setting is unknown to the method, or has an invalid value.
        """
        self._validate_setting_names()
        return get_method(self.method).settings_class.from_preset(overrides=self.settings)

    def get_overrides(self, preset: str) -> dict[str, Any]:
        """Return the settings whose values differ from those of `preset`."""
        self._validate_setting_names()
        settings_class = get_method(self.method).settings_class
        preset_values = settings_class.from_preset(preset).model_dump()
        # A setting that is newer than the run has its default, as in `build_settings`.
        values = settings_class.from_preset().model_dump() | self.settings
        return {name: value for name, value in values.items() if value != preset_values[name]}

    def strip_dataset_path(self) -> Self:
        """Return a copy that has only the name of the dataset's file or directory."""
        if is_catalog_name(self.dataset_source):
            return self
        return self.model_copy(update={"dataset_source": _strip_directory(self.dataset_source)})

    def find_weights_settings(self) -> dict[str, str]:
        """Return the settings that name a weights file or a pretrained model."""
        setting_infos = get_method(self.method).settings_class.describe_fields()
        return {
            name: str(self.settings[name])
            for name, info in setting_infos.items()
            if info.is_path and self.settings.get(name)
        }

    def strip_paths(self) -> Self:
        """Return a copy with each path reduced to its file name, for sharing with other users."""
        settings = dict(self.settings)
        for name, value in self.find_weights_settings().items():
            # A validated path is absolute. Any other value is the name of a model.
            if PureWindowsPath(value).root:
                settings[name] = _strip_directory(value)

        file_names = {
            name: _strip_directory(path) for name, path in self.load_options.file_paths.items()
        }
        return self.strip_dataset_path().model_copy(
            update={
                "settings": settings,
                "load_options": self.load_options.model_copy(update=file_names),
            }
        )

    def _validate_setting_names(self) -> None:
        valid_names = get_method(self.method).settings_class.model_fields
        for name in self.settings:
            if name not in valid_names:
                raise InputError(
                    f"The run has the setting {name!r}, which the method {self.method} does not "
                    "have in this version of ClusterLab; upgrade ClusterLab, or train a new run."
                )


class RunTemplate(BaseModel):
    """A configuration as a lesson or an example states it: only the non-default values."""

    model_config = make_model_config(TEMPLATE_KEYS, frozen=True, extra="forbid")

    method: str
    dataset_source: str
    preset: str = "quick"
    settings: dict[str, Any] = {}
    n_clusters: int | None = None
    seed: int = 0
    max_samples: int | None = None

    def to_config(self, device: str = "auto") -> RunConfig:
        """Validate the template and complete it with the defaults."""
        return RunConfig.create(
            self.method,
            self.dataset_source,
            preset=self.preset,
            overrides=self.settings,
            n_clusters=self.n_clusters,
            seed=self.seed,
            max_samples=self.max_samples,
            device=device,
        )

    def apply_changes(self, changes: Mapping[str, Any]) -> "RunTemplate":
        """Return a copy with `changes`, whose keys are stored template keys or setting names."""
        fields = self.model_dump(include=set(TEMPLATE_KEYS))
        settings = fields.pop("settings")
        for key, value in changes.items():
            if key in fields:
                fields[key] = value
            else:
                settings[key] = value
        return RunTemplate.model_validate(fields | {"settings": settings})


def load_run_dataset(
    config: RunConfig, loader: Callable[[str, LoadOptions], "ImageSet"] | None = None
) -> "ImageSet":
    """Load the samples that `config` selects.

    Args:
        config: Gives the source, the load options, the sample size and the seed.
        loader: Replaces `load_with_options`, for example to add a cache or a progress bar.
    """
    if loader is None:
        # Listing runs uses this module too, and must not import NumPy.
        from clustering.datasets.loading import load_with_options

        loader = load_with_options
    dataset = loader(config.dataset_source, config.load_options)
    return dataset.sample(config.max_samples, config.seed)


def _strip_directory(path: str | None) -> str:
    # PureWindowsPath accepts both separators, so this handles paths from any platform.
    return f"./{PureWindowsPath(path).name}" if path else ""
