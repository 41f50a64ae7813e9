"""Join-code authentication for a classroom server.

The middleware guards every request: pages, WebSockets, media files and uploads.
"""

import re
import secrets
from collections import Counter
from collections.abc import Callable, Mapping
from http import HTTPStatus
from importlib.resources import files
from urllib.parse import parse_qsl

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send

# Cookies are not separated by port, so each server on a host needs its own name for the code.
JOIN_CODE_COOKIE = "clusterlab_code_{port}"
USER_TOKEN_COOKIE = "clusterlab_visitor"
COOKIE_MAX_AGE_SECONDS = 180 * 24 * 60 * 60  # One semester.

JOIN_CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # Without 0, O, 1, I and L.
JOIN_CODE_LENGTH = 8
LECTURER_CODE_LENGTH = 12
USER_TOKEN_BYTES = 16

MAX_UPLOAD_BYTES_PER_USER = 500_000_000  # Streamlit holds uploads in memory.
MAX_LOGIN_BODY_BYTES = 1000

# Streamlit's documented health check, which reveals nothing and needs no join code.
HEALTH_CHECK_PATH = "/_stcore/health"
SIGN_OUT_FIELD = "sign_out"
FORM_CONTENT_TYPE = "application/x-www-form-urlencoded"


def generate_join_code(length: int = JOIN_CODE_LENGTH) -> str:
    """Return a random join code, or with `LECTURER_CODE_LENGTH` a lecturer code."""
    return "".join(secrets.choice(JOIN_CODE_ALPHABET) for _ in range(length))


def authenticate_user(cookies: Mapping[str, str], join_code: str | None, port: int) -> str | None:
    """Return the user's token if `cookies` holds `join_code` and a valid token, else None.

    Args:
        cookies: Those of the request.
        join_code: The students' code or the lecturer's. If it is None, no user is authenticated.
        port: The one that the server listens on.
    """
    submitted_code = cookies.get(JOIN_CODE_COOKIE.format(port=port), "")
    if join_code is None or not _is_join_code(submitted_code, join_code):
        return None
    token = cookies.get(USER_TOKEN_COOKIE, "")
    return token if _is_valid_token(token) else None


def _is_join_code(text: str, join_code: str) -> bool:
    """Compare in constant time, ignoring case, whitespace and hyphens in `text`."""
    normalized_text = re.sub(r"[\s-]", "", text).upper()
    return secrets.compare_digest(normalized_text.encode(errors="replace"), join_code.encode())


def _is_valid_token(token: str) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{2 * USER_TOKEN_BYTES}}}", token) is not None


class JoinCodeMiddleware:
    """ASGI middleware that answers unauthenticated requests with a login form.

    Args:
        app: Receives the authenticated requests.
        join_code: The code that the form requires.
        is_known_token: Whether work is stored for a token that is entered as a personal key.
        lecturer_code: Accepted in place of `join_code`. The cookie holds the one that was entered.
    """

    def __init__(
        self,
        app: ASGIApp,
        join_code: str,
        is_known_token: Callable[[str], bool] = bool,
        lecturer_code: str | None = None,
    ) -> None:
        self._app = app
        self._valid_codes = [join_code] if lecturer_code is None else [join_code, lecturer_code]
        self._is_known_token = is_known_token
        self._uploaded_bytes_by_token = Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass an authenticated request to the app, and answer any other request here."""
        if scope["type"] == "lifespan" or scope["path"] == HEALTH_CHECK_PATH:
            await self._app(scope, receive, send)
            return

        connection = HTTPConnection(scope)
        token = self._authenticate_connection(connection)
        if token is None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
            return

        handler: ASGIApp
        if _is_form_submission(connection):
            request = Request(scope, receive)
            form = await _read_form(request)
            if SIGN_OUT_FIELD in form and token is not None:
                handler = _build_sign_out_response(request)
            else:
                handler = self._handle_login(request, form)
        elif token is None:
            handler = _build_login_response()
        elif scope.get("method") == "PUT":
            handler = self._handle_upload(connection, token)
        else:
            handler = self._app
        await handler(scope, receive, send)

    def _authenticate_connection(self, connection: HTTPConnection) -> str | None:
        port = _get_port(connection)
        tokens = (authenticate_user(connection.cookies, code, port) for code in self._valid_codes)
        return next(filter(None, tokens), None)

    def _handle_upload(self, connection: HTTPConnection, token: str) -> ASGIApp:
        """Count an upload against the user's quota. Return the app, or a 413 response."""
        byte_count = int(connection.headers.get("content-length", MAX_UPLOAD_BYTES_PER_USER))
        self._uploaded_bytes_by_token[token] += byte_count
        if self._uploaded_bytes_by_token[token] < MAX_UPLOAD_BYTES_PER_USER:
            return self._app
        message = f"Your upload quota of {MAX_UPLOAD_BYTES_PER_USER / 1e6:g} MB is exhausted."
        return PlainTextResponse(message, status_code=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)

    def _handle_login(self, request: Request, form: Mapping[str, str]) -> Response:
        """Check the submitted code, set the cookies and redirect to the requested URL."""
        entered_text = form.get("code", "")
        code = next((code for code in self._valid_codes if _is_join_code(entered_text, code)), None)
        if code is None:
            return _build_login_response("The join code is incorrect. Ask your lecturer for it.")

        personal_key = form.get("key", "").strip().lower()
        if personal_key and not (
            _is_valid_token(personal_key) and self._is_known_token(personal_key)
        ):
            return _build_login_response("No work is stored for this personal key. Check the key.")

        # A user who joined before a restart keeps their token, and so their runs.
        token = personal_key or request.cookies.get(USER_TOKEN_COOKIE, "")
        if not _is_valid_token(token):
            token = secrets.token_hex(USER_TOKEN_BYTES)

        # A URL with only a query keeps the browser's path, including a reverse proxy's prefix.
        query = request.scope["query_string"].decode("latin-1")
        response = RedirectResponse(f"?{query}", status_code=HTTPStatus.SEE_OTHER)
        code_cookie = JOIN_CODE_COOKIE.format(port=_get_port(request))
        # A TLS proxy sets this header. A client that forges it only restricts its own cookies.
        is_https = request.headers.get("x-forwarded-proto", request.scope.get("scheme")) == "https"
        for name, value in {code_cookie: code, USER_TOKEN_COOKIE: token}.items():
            response.set_cookie(
                name,
                value,
                max_age=COOKIE_MAX_AGE_SECONDS,
                secure=is_https,
                httponly=True,
                samesite="lax",
            )
        return response


def _is_form_submission(connection: HTTPConnection) -> bool:
    """Return whether the request submits the login or sign-out form, which post to any URL."""
    is_form = connection.headers.get("content-type", "").startswith(FORM_CONTENT_TYPE)
    return connection.scope.get("method") == "POST" and is_form


async def _read_form(request: Request) -> dict[str, str]:
    """Return the form's fields, or none if the body is too long or of unknown length."""
    body_length = int(request.headers.get("content-length", MAX_LOGIN_BODY_BYTES))
    if body_length >= MAX_LOGIN_BODY_BYTES:
        return {}
    body = await request.body()
    return dict(parse_qsl(body.decode("latin-1")))


def _get_port(connection: HTTPConnection) -> int:
    """Return the port that the server listens on, which a reverse proxy does not change."""
    _, port = connection.scope["server"]
    return port


def _build_sign_out_response(request: Request) -> Response:
    """Delete the cookies, and redirect to the page without the user's query."""
    response = RedirectResponse("?", status_code=HTTPStatus.SEE_OTHER)
    response.delete_cookie(JOIN_CODE_COOKIE.format(port=_get_port(request)))
    response.delete_cookie(USER_TOKEN_COOKIE)
    return response


def _build_login_response(error_message: str = "") -> Response:
    template = files(__package__).joinpath("login.html").read_text(encoding="utf-8")
    return HTMLResponse(
        template.replace("{error_message}", error_message),
        status_code=HTTPStatus.FORBIDDEN,
        headers={"Cache-Control": "no-store"},
    )
