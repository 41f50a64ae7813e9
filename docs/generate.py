"""Writes commands.md and settings.md from the code: `make docs`. A test checks that they are current."""

from pathlib import Path

import typer

from clustering.cli import app
from clustering.methods import METHODS, PRESETS

NOTICE = "<!-- Written by `make docs`. Change the code, not this file. -->"


def commands() -> str:
    root = typer.main.get_command(app)
    lines = [NOTICE, "# Commands", "", "[Output and Python](reference.md) has their output and exit codes."]
    for name, command in {"": root, **root.commands}.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        shown = {
            each.name: each.metavar or (each.name.upper() if each.required else f"[{each.name.upper()}]")
            for each in arguments
        }
        lines += ["", f"## {' '.join(['clusterlab', *name.split(), *shown.values()])}", "", command.help]
        lines += ["", "| | default | meaning |", "|---|---|---|"] * bool(command.params)
        for each in command.params:
            label = shown.get(each.name) or " ".join(filter(None, [each.opts[0], each.metavar]))
            default = (
                "required"
                if each.required
                else ""
                if each.default in (None, "") or each.default is False
                else each.default
            )
            lines.append(f"| `{label}` | {default} | {each.help} |")
    return "\n".join(lines) + "\n"


def settings() -> str:
    lines = [
        NOTICE,
        "# Settings",
        "",
        "Each is a slider on Train, a name for `--set` and for links, and a keyword of the estimator.",
    ]
    lines += ["An empty cell is as in `quick`."]
    for method in METHODS.values():
        presets = [method.settings.resolve({}, preset).model_dump() for preset in PRESETS]
        lines += [
            "",
            f"## {method.name}",
            "",
            f"| name | {' | '.join(PRESETS)} | allowed | meaning |",
            "|---" * 6 + "|",
        ]
        for name, control in method.settings.controls().items():
            values = [each[name] if each is presets[0] or each[name] != presets[0][name] else "" for each in presets]
            cells = [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
            allowed = (
                control.allowed.removeprefix("a number from ")
                .removeprefix("a whole number from ")
                .removeprefix("one of ")
            )
            lines.append(f"| `{name}` | {' | '.join(cells)} | {allowed} | **{control.label}.** {control.help} |")
    return "\n".join(lines) + "\n"


PAGES = {"commands.md": commands, "settings.md": settings}

if __name__ == "__main__":
    for name, write in PAGES.items():
        Path(__file__).with_name(name).write_text(write(), encoding="utf-8", newline="\n")
