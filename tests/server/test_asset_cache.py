"""The cache of compressed scripts and JSON files."""

import pytest
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse

from clustering.server.asset_cache import AssetCacheMiddleware
from tests.server.test_auth import send_request


@pytest.mark.parametrize(
    ("path", "encoding", "response_options", "is_cached"),
    [
        ("/media/0a.js", "gzip", {}, True),
        ("/media/0a.json", "gzip, br", {}, True),
        ("/media/0a.js", "identity", {}, False),
        ("/media/0a.png", "gzip", {}, False),
        ("/media/0a.js", "gzip", {"status_code": 404}, False),
        ("/media/0a.json", "gzip", {"headers": {"content-disposition": "attachment"}}, False),
    ],
)
def test_only_assets_are_served_from_the_cache(path, encoding, response_options, is_cached):
    requested_paths = []

    async def serve_request(scope, receive, send):
        requested_paths.append(scope["path"])
        await PlainTextResponse("content", **response_options)(scope, receive, send)

    middleware = AssetCacheMiddleware(serve_request)
    for _ in range(2):
        response = send_request(middleware, path, headers={"accept-encoding": encoding})
    assert len(requested_paths) == (1 if is_cached else 2)
    assert ("private" in Headers(raw=response["headers"]).get("cache-control", "")) == is_cached
