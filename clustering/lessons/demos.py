"""The Playground demos that a lesson embeds or quotes."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from clustering.exceptions import InputError, make_unknown_name_error
from clustering.playground.demo import Demo, Option
from clustering.playground.demos.catalog import DEMOS


@cache
def load_demo(name: str) -> Demo:
    """Return a demo with its precomputed results. Raises `InputError` for an unknown name."""
    if name not in DEMOS:
        raise make_unknown_name_error("demo", name, DEMOS)
    return DEMOS[name].build()


@cache
def load_demo_bundle(name: str, *, is_preview: bool) -> bytes:
    """Return the JSON of every state of a demo."""
    return load_demo(name).serialize(is_preview=is_preview).encode()


def select_options(demo: Demo, settings: Mapping[str, Any]) -> dict[str, Option]:
    """Return the option of each control: the one whose ID or value is in `settings`, if any.

    Raises:
        InputError: `settings` has an unknown control, or a value that was not precomputed.
    """
    controls = {control.name: control for control in demo.controls}
    options = {name: control.get_default_option() for name, control in controls.items()}
    for name, value in settings.items():
        if name not in controls:
            raise make_unknown_name_error("control", name, controls)
        matches = [
            option for option in controls[name].options if value in (option.id, option.value)
        ]
        if not matches:
            valid_ids = ", ".join(option.id for option in controls[name].options)
            raise InputError(f"{name} must be one of {valid_ids}, got {value!r}.")
        options[name] = matches[0]
    return options
