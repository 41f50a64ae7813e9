"""An HTTP route that computes a figure for a slider's value, without a Streamlit rerun.

A page registers a function, and ui/components/slider_preview.js requests its results.
"""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


@dataclass(frozen=True, eq=False)
class PreviewSource:
    """The previews of a group of sliders.

    Attributes:
        stops: The values that each slider can take, by setting name.
        build: Returns the JSON content for one value of each slider. It runs in a server thread,
            so it cannot use Streamlit.
        token: The secret part of the URL, which only the registering session receives.
    """

    stops: Mapping[str, Sequence[float]]
    build: Callable[[dict[str, float]], Mapping[str, Any]]
    token: str = field(default_factory=secrets.token_urlsafe)


_sources = WeakValueDictionary[str, PreviewSource]()


def register_preview_source(source: PreviewSource) -> str:
    """Return the relative URL of `source`, which is valid while the caller references `source`."""
    _sources[source.token] = source
    return f"previews/{source.token}"


def _serve_preview(request: Request) -> Response:
    """Respond to a query that has the index of one stop for each setting name."""
    try:
        source = _sources[request.path_params["token"]]
        values = {
            name: stops[int(request.query_params[name])] for name, stops in source.stops.items()
        }
    except (LookupError, ValueError):
        return Response(status_code=HTTPStatus.NOT_FOUND)
    return JSONResponse(source.build(values), headers={"cache-control": "no-store"})


PREVIEW_ROUTE = Route("/previews/{token}", _serve_preview)
