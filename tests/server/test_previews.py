"""The route that serves the figures for a slider's value."""

from http import HTTPStatus

import pytest
from starlette.routing import Router

from clustering.server.previews import PREVIEW_ROUTE, PreviewSource, register_preview_source
from tests.server.test_auth import send_request


def request_status(url, query):
    return send_request(Router([PREVIEW_ROUTE]), f"/{url}", query_string=query.encode())["status"]


@pytest.mark.parametrize(
    ("query", "expected_calls"),
    [("jump=1", [{"jump": 0.2}]), ("jump=2", []), ("jump=0.2", []), ("other=1", [])],
)
def test_only_the_stops_of_a_slider_are_computed(query, expected_calls):
    calls = []
    source = PreviewSource({"jump": [0.1, 0.2]}, lambda values: calls.append(values) or {})
    status = request_status(register_preview_source(source), query)
    assert calls == expected_calls
    assert status == (HTTPStatus.OK if expected_calls else HTTPStatus.NOT_FOUND)


def test_url_expires_with_its_source():
    source = PreviewSource({"jump": [0.1]}, dict)
    url = register_preview_source(source)
    assert request_status(url, "jump=0") == HTTPStatus.OK
    del source
    assert request_status(url, "jump=0") == HTTPStatus.NOT_FOUND
