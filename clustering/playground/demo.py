"""What a demo consists of, and the JSON from which the browser shows any of its states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple, Self, cast

from clustering.plotting.serialization import serialize_figure
from clustering.plotting.style import Figure

type Content = Mapping[str, Any]


class Option(NamedTuple):
    """One stop of a control: its value in Python, its text in a URL, and its label on screen."""

    value: Any
    id: str
    label: str


def make_number_options(values: Sequence[float]) -> list[Option]:
    """Return one option for each number, which is also its id and its label."""
    return [Option(value, f"{value:g}", f"{value:g}") for value in values]


@dataclass(frozen=True)
class Control:
    """One input of a demo.

    Attributes:
        name: The query parameter.
        label: The visible name.
        widget: A scrubber is a slider with a Play button. A drawing is edited in its panel.
        options: The stops, in order.
        default: The value of the initial option.
    """

    name: str
    label: str
    widget: Literal["switch", "slider", "scrubber", "menu", "drawing"]
    options: Sequence[Option]
    default: Any

    def get_default_option(self) -> Option:
        """Return the initial option."""
        return next(option for option in self.options if option.value == self.default)


class Lookup(NamedTuple):
    """Content that depends on `controls`. `compute` takes their values, in the same order."""

    controls: Sequence[Control]
    compute: Callable[..., Content]


@dataclass(frozen=True)
class Panel:
    """One picture.

    Attributes:
        name: Its area in the demo's CSS grid.
        title: Says how to read it.
        renderer: A key of `RENDERERS` in renderers.js, which documents each one's content.
        lookups: Their contents are merged, so constant data is sent only once.
    """

    name: str
    title: str
    renderer: Literal["points", "tiles", "figure", "drawing", "featureMaps"]
    lookups: Sequence[Lookup]


class Number(NamedTuple):
    """A displayed measurement. `detail` is its spread, or a value to compare it with."""

    label: str
    value: str
    detail: str = ""


def make_readout(sentence: str, numbers: Sequence[Number], settings: Content) -> Content:
    """Return the content of a demo's `readout`. `settings` are those that Train opens with."""
    return {
        "sentence": sentence,
        "numbers": [number._asdict() for number in numbers],
        "trainQuery": {name: str(value) for name, value in settings.items()},
    }


@dataclass(frozen=True)
class Demo:
    """One screen of the Playground. Its first control, panel and number form its preview.

    Attributes:
        name: The value of the query parameter `demo`.
        controls: The inputs.
        panels: The pictures. Only the first two are shown beside a pinned state.
        readout: The sentence, the numbers and the settings, from `make_readout`.
        provenance: How the results were computed.
    """

    name: str
    controls: Sequence[Control]
    panels: Sequence[Panel]
    readout: Lookup
    provenance: str

    def serialize(self, *, is_preview: bool = False) -> str:
        """Evaluate every lookup at every stop. A preview varies only the first control."""
        demo = self._make_preview() if is_preview else self
        options = {control.name: control.options for control in demo.controls}
        panels = [
            {
                "name": panel.name,
                "title": panel.title,
                "renderer": panel.renderer,
                "lookups": [_tabulate_lookup(lookup, options) for lookup in panel.lookups],
            }
            for panel in demo.panels
        ]
        bundle = {
            "name": demo.name,
            "controls": [_serialize_control(control) for control in demo.controls],
            "panels": panels,
            "readout": _tabulate_lookup(demo.readout, options),
            "provenance": demo.provenance,
        }
        return serialize_figure(cast(Figure, bundle))  # It converts the figures at any depth.

    def _make_preview(self) -> Self:
        primary, *others = self.controls
        fixed = [replace(control, options=[control.get_default_option()]) for control in others]
        return replace(self, controls=[primary, *fixed], panels=self.panels[:1])


def _serialize_control(control: Control) -> Content:
    return {
        "name": control.name,
        "label": control.label,
        "widget": control.widget,
        "options": [{"id": option.id, "label": option.label} for option in control.options],
        "defaultId": control.get_default_option().id,
    }


def _tabulate_lookup(lookup: Lookup, options: Mapping[str, Sequence[Option]]) -> Content:
    """Return the content for each combination of option ids, which are joined by commas."""
    names = [control.name for control in lookup.controls]
    contents = {
        ",".join(option.id for option in stop): lookup.compute(*(option.value for option in stop))
        for stop in product(*(options[name] for name in names))
    }
    return {"controlNames": names, "contents": contents}
