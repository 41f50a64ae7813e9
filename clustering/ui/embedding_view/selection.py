"""The samples that the user has selected in an embedding or a gallery.

The browser applies a change at once and then reports it; see selection.js. Samples are identified
as in `ViewPanel.sample_ids`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import numpy as np

from clustering.ui.media import serve_int32_array
from clustering.ui.session import SessionVariable, make_key


@dataclass(frozen=True)
class Selection:
    """The samples in the grid, and those among them that the user has checked.

    Attributes:
        listed_ids: The result of a lasso, a search or another query, in the order of the grid.
        checked_ids: The samples that were clicked in a gallery.
        title: Describes `listed_ids` after their count, such as "in cluster 3".
        cluster_id: The cluster whose members `listed_ids` are, if the user listed a whole one.
        revision: Changes whenever Python assigns the selection, which the browser then adopts.
        event_number: The number of the browser's last reported change.
    """

    listed_ids: tuple[int, ...] = ()
    checked_ids: tuple[int, ...] = ()
    title: str = ""
    cluster_id: int | None = None
    revision: str = field(default_factory=lambda: uuid4().hex)
    event_number: int = 0

    @property
    def selected_ids(self) -> np.ndarray:
        """The samples to which an action applies: the checked ones, or else all listed ones."""
        return np.array(self.checked_ids or self.listed_ids, dtype=int)


SELECTION = SessionVariable[Selection]("selection")
OPENED_ID = SessionVariable[int | None]("opened_sample")


@dataclass(frozen=True)
class SelectionStore:
    """Access to the selection of one view, whose components all have the same `scope`."""

    scope: str

    @property
    def opened_id(self) -> SessionVariable[int | None]:
        """The variable that holds the sample whose dialog is open."""
        return OPENED_ID.with_scope(self.scope)

    def get(self) -> Selection:
        """Return the current selection."""
        return SELECTION.with_scope(self.scope).setdefault(Selection())

    def show_samples(
        self, sample_ids: Iterable[int], title: str = "", cluster_id: int | None = None
    ) -> None:
        """List the samples in the grid, and highlight them in the embedding."""
        listed_ids = tuple(map(int, sample_ids))
        SELECTION.with_scope(self.scope).set(
            Selection(listed_ids, title=title, cluster_id=cluster_id)
        )

    def remove_selected_samples(self) -> None:
        """Remove the selected samples from the grid, which keeps the other listed ones."""
        selection = self.get()
        selected_ids = set(selection.selected_ids.tolist())
        remaining_ids = [index for index in selection.listed_ids if index not in selected_ids]
        self.show_samples(remaining_ids, selection.title, selection.cluster_id)

    def apply_event(self, event: Mapping[str, Any]) -> None:
        """Store the selection and the opened sample that a component reported."""
        if "openedId" in event:
            self.opened_id.set(event["openedId"])
        selection = self.get()
        if event.get("revision") == selection.revision:  # Otherwise Python has replaced it since.
            selection = replace(
                selection,
                listed_ids=tuple(event["listedIds"]),
                checked_ids=tuple(event["checkedIds"]),
                title=event["title"],
                cluster_id=event.get("clusterId"),
                event_number=event["eventNumber"],
            )
            SELECTION.with_scope(self.scope).set(selection)

    def serve_props(self) -> dict[str, Any]:
        """Return the props from which selection.js restores the selection."""
        selection = self.get()
        key = make_key("listed_ids", self.scope)
        return {
            "scope": self.scope,
            "revision": selection.revision,
            "eventNumber": selection.event_number,
            "listedIdsUrl": serve_int32_array(np.array(selection.listed_ids), key),
            "checkedIds": selection.checked_ids,
            "title": selection.title,
            "clusterId": selection.cluster_id,
        }


def get_selection_store(*run_ids: str) -> SelectionStore:
    """Return the store of the view that shows these runs."""
    return SelectionStore(make_key(*run_ids))
