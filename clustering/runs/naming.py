"""Names that tell runs apart by what differs between them, such as "WN on" and "WN off"."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NamedTuple

from clustering.core.formatting import replace_surrogates
from clustering.exceptions import CorruptRunError, InputError
from clustering.methods.registry import get_method
from clustering.runs.config import RunConfig
from clustering.runs.run import Run

MAX_TERM_COUNT = 3  # A longer name keeps only the terms that the user changed, up to this many.
ID_SUFFIX_LENGTH = 4
SEPARATOR = " · "


class _Term(NamedTuple):
    """The text for one option or setting of a run, and whether its value is the default."""

    text: str
    is_default: bool = False


def name_runs(runs: Sequence[Run]) -> list[str]:
    """Return a short name for each of the runs in one figure or table. No two are equal.

    A name states only what differs from the other runs: "overlap 0.2", or "kmeans, seed 1". A run
    keeps a name that was assigned to it, unless another run has the same one.
    """
    name_counts = Counter(run.name for run in runs)
    names = []
    for run, difference in zip(runs, describe_differences(runs), strict=True):
        if _has_default_name(run):
            names.append(difference or run.name)
        elif name_counts[run.name] > 1:
            names.append(_append_suffix(run.name, difference))
        else:
            names.append(run.name)
    return _make_unique(list(map(_mark_semi_supervised, names, runs)), runs)


def label_runs(runs: Sequence[Run]) -> dict[str, str]:
    """Return a full name for each entry of a menu, by run ID. No two are equal.

    A label is the run's name, then what differs from the other runs with that name:
    "alexnet-dpc on digits · WN off".
    """
    runs_by_name: dict[str, list[Run]] = {}
    for run in runs:
        runs_by_name.setdefault(run.name, []).append(run)
    labels = {
        run.id: _append_suffix(name, difference)
        for name, group in runs_by_name.items()
        for run, difference in zip(group, describe_differences(group), strict=True)
    }
    unique_labels = _make_unique([_mark_semi_supervised(labels[run.id], run) for run in runs], runs)
    return {run.id: label for run, label in zip(runs, unique_labels, strict=True)}


def describe_differences(runs: Sequence[Run]) -> list[str]:
    """Return what distinguishes each run's configuration from the others; "" if nothing does."""
    if len(runs) == 1:
        return [""]
    terms_by_run = [_list_terms(run) for run in runs]
    texts_by_key: dict[str, set[str]] = {}
    for terms in terms_by_run:
        for key, term in terms.items():
            texts_by_key.setdefault(key, set()).add(term.text)
    return [
        _join_terms([term for key, term in terms.items() if len(texts_by_key[key]) > 1])
        for terms in terms_by_run
    ]


def _list_terms(run: Run) -> dict[str, _Term]:
    """Return a term for each input of the run, in display order; none if it is unreadable."""
    with suppress(CorruptRunError, InputError):
        config = run.config
        options = config.load_options
        channels = ",".join(str(channel) for channel in options.channels)
        return {
            "method": _Term(config.method),
            "dataset": _Term(_get_file_name(config.dataset_source)),
            "preset": _Term(f"{config.preset} preset", config.preset == "quick"),
            **_list_setting_terms(config),
            "clusters": _Term(f"K {config.n_clusters or 'auto'}", config.n_clusters is None),
            "limit": _Term(f"{config.max_samples or 'all'} samples", config.max_samples is None),
            "seed": _Term(f"seed {config.seed}", config.seed == 0),
            "labels": _Term(f"labels {_get_file_name(options.labels)}", not options.labels),
            "embeddings": _Term(
                f"embeddings {_get_file_name(options.embeddings)}", not options.embeddings
            ),
            "page": _Term(f"page {options.page}", options.page == 0),
            "channels": _Term(f"channels {channels or 'all'}", not channels),
            "device": _Term(f"device {config.device}", config.device == "auto"),
        }
    return {}


def _list_setting_terms(config: RunConfig) -> dict[str, _Term]:
    """Return a term for each setting that no other setting determines.

    A key includes the method and the preset, so a setting is compared only between runs that share
    both. A change of preset is then one difference, however many settings it changes.
    """
    settings_class = get_method(config.method).settings_class
    defaults = settings_class.from_preset(config.preset)
    fixed_values = defaults.model_copy(update=config.settings).get_fixed_values()
    terms = {}
    for name, setting in settings_class.describe_fields().items():
        if name in fixed_values:
            continue
        default = getattr(defaults, name)
        value = config.settings.get(name, default)
        text = _get_file_name(value) if setting.is_path else setting.format_value(value)
        key = f"{config.method}/{config.preset}/{name}"
        terms[key] = _Term(f"{setting.short_label} {text}", value == default)
    return terms


def _join_terms(terms: list[_Term]) -> str:
    if len(terms) <= MAX_TERM_COUNT:
        return ", ".join(term.text for term in terms)
    texts = [term.text for term in terms if not term.is_default]
    if len(texts) > MAX_TERM_COUNT:
        texts[MAX_TERM_COUNT:] = ["…"]
    return ", ".join(texts) or "defaults"


def _mark_semi_supervised(name: str, run: Run) -> str:
    with suppress(CorruptRunError):
        if run.info.is_semi_supervised:
            return _append_suffix(name, "semi-supervised")
    return name


def _has_default_name(run: Run) -> bool:
    with suppress(CorruptRunError):
        return run.name == f"{run.config.method} on {_get_file_name(run.config.dataset_source)}"
    return False


def _get_file_name(path: str | None) -> str:
    # PureWindowsPath accepts both separators, so this handles paths from any platform.
    return replace_surrogates(PureWindowsPath(path).name) if path else "none"


def _append_suffix(name: str, suffix: str) -> str:
    return f"{name}{SEPARATOR}{suffix}" if suffix else name


def _make_unique(names: list[str], runs: Sequence[Run]) -> list[str]:
    """Append the end of the run's ID to equal names; if some are still equal, number them all."""
    counts = Counter(names)
    suffixed_names = [
        _append_suffix(name, run.id[-ID_SUFFIX_LENGTH:]) if counts[name] > 1 else name
        for name, run in zip(names, runs, strict=True)
    ]
    if len(set(suffixed_names)) == len(suffixed_names):
        return suffixed_names
    return [f"{name} ({number})" for number, name in enumerate(names, start=1)]
