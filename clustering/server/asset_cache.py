"""Compress plotly.js and the Playground's data once, and let browsers cache them.

Streamlit compresses a media file again for each request, and sends no cache header with it.
"""

import asyncio
import re
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# The name of a media file is a hash of its content, so the response for a path never changes.
ASSET_PATH_PATTERN = re.compile(r".*/media/[0-9a-f]+\.(js|json)")
# With "private", a proxy does not serve it to a client that has no join code.
CACHE_CONTROL = "private, max-age=31536000, immutable"
MAX_CACHED_RESPONSES = 16


class AssetCacheMiddleware:
    """ASGI middleware that replays the compressed response for a script or a JSON media file."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._responses: dict[str, list[Message]] = {}  # The most recently used is last.
        self._lock = asyncio.Lock()  # A class requests a file at the same moment.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request for an asset from the cache, and pass any other to the app."""
        if not _is_asset_request(scope):
            await self._app(scope, receive, send)
            return
        path = scope["path"]
        async with self._lock:
            messages = self._responses.pop(path, None) or await record_response(
                self._app, scope, receive
            )
            if _is_cacheable(messages[0]):
                MutableHeaders(scope=messages[0])["cache-control"] = CACHE_CONTROL
                self._responses[path] = messages
                if len(self._responses) > MAX_CACHED_RESPONSES:
                    del self._responses[next(iter(self._responses))]
        for message in messages:
            await send(message)


async def record_response(app: ASGIApp, scope: Scope, receive: Receive) -> list[Message]:
    """Return the messages of the app's response, without sending them."""
    messages: list[Message] = []

    async def append_message(message: Message) -> None:
        messages.append(message)

    await app(scope, receive, append_message)
    return messages


def _is_asset_request(scope: Scope) -> bool:
    if scope.get("method") != "GET" or not ASSET_PATH_PATTERN.fullmatch(scope["path"]):
        return False
    headers = Headers(scope=scope)
    return "gzip" in headers.get("accept-encoding", "") and "range" not in headers


def _is_cacheable(response_start: Message) -> bool:
    """Return False for an error, a user's download, and a response that sets a cookie."""
    headers = Headers(raw=response_start["headers"])
    is_personal = "content-disposition" in headers or "set-cookie" in headers
    return response_start["status"] == HTTPStatus.OK and not is_personal
