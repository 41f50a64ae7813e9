"""The preset names. The command line reads them without importing pydantic."""

from typing import Literal, get_args

Preset = Literal["quick", "standard", "paper"]
PRESETS: tuple[Preset, ...] = get_args(Preset)
