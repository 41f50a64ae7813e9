"""The join-code middleware, called in process with a stub app."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.cookies import SimpleCookie
from urllib.parse import urljoin

import pytest
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse

from clustering.server import auth
from clustering.server.config import get_server_config

JOIN_CODE = "ABCD2345"
TOKEN = "0123456789abcdef" * 2
PORT = 8501
CODE_COOKIE = f"clusterlab_code_{PORT}"
VALID_COOKIES = {CODE_COOKIE: JOIN_CODE, "clusterlab_visitor": TOKEN}


@pytest.fixture
def middleware():
    return auth.JoinCodeMiddleware(PlainTextResponse("app content"), JOIN_CODE)


def send_request(middleware, path="/", *, cookies=None, headers=None, body=b"", **scope):
    """Return the first ASGI message that `middleware` sends in response."""
    cookie_header = "; ".join(f"{name}={value}" for name, value in (cookies or {}).items())
    headers = {"cookie": cookie_header, "content-length": str(len(body)), **(headers or {})}
    scope = {"type": "http", "method": "GET", "path": path, "query_string": b"", **scope}
    scope.setdefault("server", ("127.0.0.1", PORT))
    scope["headers"] = Headers(headers).raw
    messages = []

    async def receive_message():
        return {"type": "http.request", "body": body}

    async def send_message(message):
        messages.append(message)

    # A separate thread, because Playwright may be running an event loop in this one.
    with ThreadPoolExecutor(max_workers=1) as executor:
        executor.submit(asyncio.run, middleware(scope, receive_message, send_message)).result()
    return messages[0]


def submit_login_form(middleware, code, path="/", **options):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    body = f"code={code}".encode()
    return send_request(middleware, path, method="POST", headers=headers, body=body, **options)


def get_cookies(response):
    cookies = SimpleCookie()
    for header in Headers(raw=response["headers"]).getlist("set-cookie"):
        cookies.load(header)
    return {name: cookie.value for name, cookie in cookies.items()}


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "DELETE"])
@pytest.mark.parametrize("path", ["/", "/explore", "/media/a.png", "/_stcore/upload_file/a/b"])
def test_request_requires_cookies(middleware, method, path):
    anonymous_response = send_request(middleware, path, method=method)
    authenticated_response = send_request(middleware, path, method=method, cookies=VALID_COOKIES)
    assert anonymous_response["status"] == HTTPStatus.FORBIDDEN
    assert authenticated_response["status"] == HTTPStatus.OK


@pytest.mark.parametrize(
    "invalid_cookie",
    [{CODE_COOKIE: "WRONG"}, {CODE_COOKIE: ""}, {"clusterlab_visitor": "abc"}],
)
def test_invalid_cookie_is_rejected(middleware, invalid_cookie):
    response = send_request(middleware, cookies=VALID_COOKIES | invalid_cookie)
    assert response["status"] == HTTPStatus.FORBIDDEN


def test_websocket_without_cookies_is_closed(middleware):
    assert send_request(middleware, type="websocket")["type"] == "websocket.close"


def test_health_check_needs_no_cookies(middleware):
    assert send_request(middleware, "/_stcore/health")["status"] == HTTPStatus.OK


def test_login_ignores_case_and_separators(middleware):
    cookies = get_cookies(submit_login_form(middleware, "+abcd-2345"))
    assert send_request(middleware, cookies=cookies)["status"] == HTTPStatus.OK


@pytest.mark.parametrize(
    "code", ["WRONG", "", JOIN_CODE + "+" * auth.MAX_LOGIN_BODY_BYTES], ids=len
)
def test_login_with_invalid_code_sets_no_cookies(middleware, code):
    response = submit_login_form(middleware, code)
    assert response["status"] == HTTPStatus.FORBIDDEN
    assert get_cookies(response) == {}


@pytest.mark.parametrize("proxy_prefix", ["", "/course/clusterlab"])
def test_login_redirects_to_requested_page(middleware, proxy_prefix):
    response = submit_login_form(middleware, JOIN_CODE, "/train", query_string=b"method=nmf")
    assert response["status"] == HTTPStatus.SEE_OTHER
    page_url = f"https://localhost{proxy_prefix}/train"
    location = Headers(raw=response["headers"])["location"]
    assert urljoin(page_url, location) == f"{page_url}?method=nmf"


def test_login_to_second_server_on_host_keeps_first_login(middleware):
    other_middleware = auth.JoinCodeMiddleware(PlainTextResponse("app content"), "WXYZ6789")
    other_server = ("127.0.0.1", PORT + 1)
    response = submit_login_form(
        other_middleware, "WXYZ6789", cookies=VALID_COOKIES, server=other_server
    )
    cookies = VALID_COOKIES | get_cookies(response)
    assert cookies["clusterlab_visitor"] == TOKEN
    assert send_request(middleware, cookies=cookies)["status"] == HTTPStatus.OK
    other_response = send_request(other_middleware, cookies=cookies, server=other_server)
    assert other_response["status"] == HTTPStatus.OK


def test_login_after_restart_keeps_user_token(middleware):
    expired_cookies = VALID_COOKIES | {CODE_COOKIE: "PREVIOUS"}
    response = submit_login_form(middleware, JOIN_CODE, cookies=expired_cookies)
    assert get_cookies(response) == VALID_COOKIES


@pytest.mark.parametrize(
    ("personal_key", "expected_token"),
    [(f"+{TOKEN.upper()}", TOKEN), ("f" * 32, None), ("abc", None)],
)
def test_login_accepts_only_known_personal_key(personal_key, expected_token):
    middleware = auth.JoinCodeMiddleware(PlainTextResponse(""), JOIN_CODE, TOKEN.__eq__)
    response = submit_login_form(middleware, f"{JOIN_CODE}&key={personal_key}")
    assert get_cookies(response).get("clusterlab_visitor") == expected_token


def test_personal_key_does_not_replace_join_code(middleware):
    assert get_cookies(submit_login_form(middleware, f"WRONG&key={TOKEN}")) == {}


def test_sign_out_clears_cookies_of_authenticated_user_only(middleware):
    response = submit_login_form(middleware, "&sign_out=1", cookies=VALID_COOKIES)
    assert get_cookies(response) == dict.fromkeys(VALID_COOKIES, "")
    assert get_cookies(submit_login_form(middleware, "&sign_out=1")) == {}


def test_upload_quota_is_per_user(middleware, monkeypatch):
    monkeypatch.setattr(auth, "MAX_UPLOAD_BYTES_PER_USER", 10)
    other_cookies = VALID_COOKIES | {"clusterlab_visitor": "f" * 32}
    statuses = [
        send_request(middleware, method="PUT", cookies=cookies, body=b"123456")["status"]
        for cookies in (VALID_COOKIES, VALID_COOKIES, other_cookies)
    ]
    assert statuses == [HTTPStatus.OK, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.OK]


def test_no_user_is_authenticated_before_launch_generates_join_code():
    join_code = get_server_config().join_code
    assert join_code is None
    assert auth.authenticate_user(VALID_COOKIES | {CODE_COOKIE: ""}, join_code, PORT) is None


def test_only_the_lecturer_code_authenticates_a_lecturer():
    lecturer_code = auth.generate_join_code(auth.LECTURER_CODE_LENGTH)
    middleware = auth.JoinCodeMiddleware(
        PlainTextResponse("app content"), JOIN_CODE, lecturer_code=lecturer_code
    )
    student_cookies = get_cookies(submit_login_form(middleware, JOIN_CODE))
    assert auth.authenticate_user(student_cookies, lecturer_code, PORT) is None

    cookies = get_cookies(submit_login_form(middleware, lecturer_code, cookies=VALID_COOKIES))
    assert auth.authenticate_user(cookies, lecturer_code, PORT) == TOKEN
    assert send_request(middleware, cookies=cookies)["status"] == 200


@pytest.mark.parametrize("protocol", ["http", "https"])
def test_request_from_local_proxy_needs_code_and_gets_secure_cookies_for_https(
    middleware, protocol
):
    headers = {"x-forwarded-proto": protocol, "x-forwarded-for": "127.0.0.1"}
    assert send_request(middleware, headers=headers, client=("127.0.0.1", 1))["status"] == 403

    headers["content-type"] = auth.FORM_CONTENT_TYPE
    response = send_request(
        middleware, method="POST", headers=headers, body=f"code={JOIN_CODE}".encode()
    )
    cookie_headers = Headers(raw=response["headers"]).getlist("set-cookie")
    assert ["Secure" in header for header in cookie_headers] == [protocol == "https"] * 2
