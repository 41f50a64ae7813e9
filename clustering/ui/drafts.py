"""Typed access to unsaved work, which outlives the browser session and the server process."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from pydantic import TypeAdapter, ValidationError

from clustering.ui.session import get_workspace

# Makes `Draft.update` atomic across the sessions of this process.
_UPDATE_LOCK = threading.RLock()


@dataclass(frozen=True)
class Draft[T]:
    """A value that is stored as JSON in the user's workspace, and shared by their browser tabs.

    Attributes:
        key: Identifies the stored value.
        adapter: Converts the value to and from JSON.
    """

    key: tuple[str, ...]
    adapter: TypeAdapter[T]

    @classmethod
    def declare(cls, name: str, value_type: type[T]) -> Self:
        """Declare a draft. `name` is stored, and `value_type` is any type that pydantic accepts."""
        return cls((name,), TypeAdapter(value_type))

    def with_scope(self, *parts: object) -> Self:
        """Return a separate draft for each value of `parts`, such as one for each run id."""
        return replace(self, key=(*self.key, *map(str, parts)))

    def get(self, default: T) -> T:
        """Return the stored value, or `default` if there is none or it has another type."""
        content = get_workspace().read_draft(self.key)
        if content is None:
            return default
        try:
            return self.adapter.validate_json(content)
        except ValidationError:
            return default

    def set(self, value: T) -> None:
        """Store `value`. Raise `InputError` if the disk is full or a quota forbids it."""
        workspace = get_workspace()
        content = self.adapter.dump_json(value)
        with _UPDATE_LOCK:
            if content != workspace.read_draft(self.key):
                workspace.write_draft(self.key, content)

    def update(self, transform: Callable[[T], T], default: T) -> None:
        """Store `transform(stored value)`, so that a stale tab preserves another tab's changes."""
        with _UPDATE_LOCK:
            self.set(transform(self.get(default)))

    def clear(self) -> None:
        """Delete the stored value, if there is one."""
        get_workspace().write_draft(self.key, None)
