"""Add a stylesheet to Streamlit's index.html, which applies before a page script can send one."""

import re
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from clustering.server.asset_cache import record_response

# Streamlit's placeholders pulse while a page loads. Without graphics acceleration, those frames
# take as much CPU time as the load itself, and more the longer it takes.
STARTUP_STYLE = b"""<style>
.stAppSkeleton, .stAppSkeleton *, .stSkeleton { animation: none !important; }
</style>"""
PAGE_PATH_PATTERN = re.compile(r"/\w*")
REMOVED_HEADERS = (b"accept-encoding", b"range")


class StartupStyleMiddleware:
    """ASGI middleware that inserts `STARTUP_STYLE` into the app's HTML document."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Extend the response to a request for a page, and pass any other request to the app."""
        if scope.get("method") != "GET" or not PAGE_PATH_PATTERN.fullmatch(scope["path"]):
            await self._app(scope, receive, send)
            return

        # An encoded or partial response could not be edited.
        headers = [header for header in scope["headers"] if header[0] not in REMOVED_HEADERS]
        messages = await record_response(self._app, {**scope, "headers": headers}, receive)
        start, *body_messages = messages
        body = b"".join(message["body"] for message in body_messages)
        if start["status"] == HTTPStatus.OK:
            body = body.replace(b"</head>", STARTUP_STYLE + b"</head>")
            MutableHeaders(scope=start)["content-length"] = str(len(body))
        await send(start)
        await send({"type": "http.response.body", "body": body})
