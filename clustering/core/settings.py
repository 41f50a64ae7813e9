"""The base class of settings.

A setting is declared once. Its widget, `--set` name, validation, stored value, estimator keyword
and reference entry are all derived from that declaration.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clustering.core.presets import PRESETS
from clustering.exceptions import InputError, make_unknown_name_error

# Constants of `Settings.estimate_duration`, fitted on two CPU cores.
STARTUP_SECONDS = 4
_LINEAR_SECONDS_PER_10K_SAMPLES = 2.2
_QUADRATIC_SECONDS_PER_10K_SAMPLES = 0.6


def declare_setting(
    label: str,
    description: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    group: str = "",
    short_label: str = "",
    images_only: bool = False,
    zero_label: str = "",
) -> Any:
    """Return the `Annotated` metadata of one setting.

    Args:
        label: The standard term, followed by the paper's symbol if there is one.
        description: One sentence of help.
        minimum: Smallest allowed value. Required for a number.
        maximum: Largest allowed value. Required for a number.
        group: Heading of the collapsed section that holds the widget, if any.
        short_label: Replaces `label` in a run's name, as "WN" does in "WN on".
        images_only: Whether the setting has no effect on a dataset of points.
        zero_label: Displayed in place of 0, if that value means something else, such as "auto".
    """
    return Field(
        title=label,
        description=description,
        ge=minimum,
        le=maximum,
        json_schema_extra={
            "group": group,
            "short_label": short_label or _lowercase_first_word(label),
            "images_only": images_only,
            "zero_label": zero_label,
        },
    )


def _lowercase_first_word(label: str) -> str:
    """Return `label` as it is written inside a sentence. An acronym is unchanged."""
    return label[:1].lower() + label[1:] if label[1:2].islower() else label


@dataclass(frozen=True)
class SettingInfo:
    """The declaration of one setting, for the code that displays it."""

    name: str
    label: str
    description: str
    value_type: str  # A JSON Schema type: "integer", "number", "boolean" or "string".
    default: Any
    minimum: Any
    maximum: Any
    choices: list[str] | None
    group: str
    short_label: str
    images_only: bool
    zero_label: str

    @property
    def is_path(self) -> bool:
        """Whether the value is a file path, which is the only kind of free text."""
        return self.value_type == "string" and not self.choices

    @property
    def allowed_values(self) -> str:
        """The allowed values in words, such as "an integer from 2 to 100"."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.is_path:
            return "a path"
        if self.value_type == "boolean":
            return "true or false"
        noun = "an integer" if self.value_type == "integer" else "a number"
        return f"{noun} from {self.minimum:,} to {self.maximum:,}"

    def format_value(self, value: Any) -> str:
        """Return `value` as it is displayed, such as "on", "0.2" or "auto"."""
        if isinstance(value, bool):
            return "on" if value else "off"
        if self.zero_label and value == 0:
            return self.zero_label
        return f"{value:g}" if isinstance(value, float) else str(value)


class Settings(BaseModel):
    """A validated, immutable set of hyperparameters. The defaults are the `quick` preset.

    Attributes:
        presets: For each other preset, the values that differ from the defaults.
        requires_images: Whether the method rejects datasets of points.
        post_pretraining_fields: The settings that the method's pretraining does not depend on.
        primary_fields: The controls of the method's paper, which a form shows first and unfolded.
            If empty, these are the settings that have no group.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    requires_images: ClassVar[bool] = False
    post_pretraining_fields: ClassVar[tuple[str, ...]] = ()
    primary_fields: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def from_preset(cls, preset: str = "quick", overrides: Mapping[str, Any] | None = None) -> Self:
        """Apply `overrides` to a preset.

        Raises:
            InputError: If a name is unknown or a value is not allowed.
        """
        if preset not in PRESETS:
            raise make_unknown_name_error("preset", preset, PRESETS)
        values = {**cls.presets.get(preset, {}), **(overrides or {})}
        try:
            settings = cls(**values)
        except ValidationError as error:
            raise cls._make_input_error(error) from None
        return settings._apply_fixed_values()

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Select this class's settings from a larger mapping, such as an estimator's attributes.

        Other names are ignored, so read stored settings with `from_preset`, which rejects them.
        """
        overrides = {name: value for name, value in values.items() if name in cls.model_fields}
        return cls.from_preset(overrides=overrides)

    @classmethod
    @cache
    def describe_fields(cls) -> dict[str, SettingInfo]:
        """Return the declaration of each setting, by name."""
        return {
            name: SettingInfo(
                name=name,
                label=schema.get("title"),
                description=schema.get("description"),
                value_type=schema.get("type"),
                default=schema.get("default"),
                minimum=schema.get("minimum"),
                maximum=schema.get("maximum"),
                choices=schema.get("enum"),
                group=schema.get("group"),
                short_label=schema.get("short_label"),
                images_only=schema.get("images_only"),
                zero_label=schema.get("zero_label"),
            )
            for name, schema in cls.model_json_schema()["properties"].items()
        }

    def get_fixed_values(self) -> dict[str, Any]:
        """Return the settings whose values another setting determines."""
        return {}

    def hash_input_files(self) -> str:
        """Hash the files that the settings name. A run is reused only while they are unchanged."""
        return ""

    def estimate_relative_cost(self) -> float:
        """Estimate the cost per sample, where 1 is t-SNE with the default settings."""
        return 1.5

    def estimate_duration(self, n_samples: int, sample_shape: tuple[int, ...] = ()) -> float:
        """Estimate the seconds that a run takes on two CPU cores."""
        size = n_samples / 10_000
        linear_seconds = _LINEAR_SECONDS_PER_10K_SAMPLES * self.estimate_relative_cost() * size
        quadratic_seconds = _QUADRATIC_SECONDS_PER_10K_SAMPLES * size**2
        return STARTUP_SECONDS + linear_seconds + quadratic_seconds

    @classmethod
    def _make_input_error(cls, error: ValidationError) -> InputError:
        details = error.errors()[0]
        name = str(details["loc"][0])
        fields = cls.describe_fields()
        if name not in fields:
            return make_unknown_name_error("setting", name, fields)
        allowed_values = fields[name].allowed_values
        return InputError(f"{name} must be {allowed_values}, got {details['input']!r}.")

    def _apply_fixed_values(self) -> Self:
        fixed_values = self.get_fixed_values()
        for name, fixed_value in fixed_values.items():
            value = getattr(self, name)
            default = type(self).model_fields[name].default
            if value not in (fixed_value, default):
                raise InputError(
                    f"{name} cannot be {value!r}, because another setting fixes it at "
                    f"{fixed_value}; omit it."
                )
        return self.model_copy(update=fixed_values)


def validate_integer(name: str, value: Any, minimum: int, maximum: int = 2**32 - 1) -> int:
    """Return `value` as an int, or raise an `InputError` that names the parameter."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer >= {minimum}, got {value!r}.")
    if int(value) > maximum:
        raise InputError(f"{name} must be an integer <= {maximum:,}, got {value!r}.")
    return int(value)
