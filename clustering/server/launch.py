"""Start the web server: for the local user or, on any other address, for a classroom."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import psutil
import streamlit as st
from starlette.middleware import Middleware

from clustering import paths
from clustering.exceptions import InputError
from clustering.execution.processes import query_devices
from clustering.server.asset_cache import AssetCacheMiddleware
from clustering.server.auth import LECTURER_CODE_LENGTH, JoinCodeMiddleware, generate_join_code
from clustering.server.config import LOCAL_HOSTS, ServerConfig, set_server_config
from clustering.server.previews import PREVIEW_ROUTE
from clustering.server.startup_style import StartupStyleMiddleware

WILDCARD_HOSTS = ("0.0.0.0", "::")
CLASSROOM_MAX_MESSAGE_MB = 50
BROWSER_DELAY_SECONDS = 0.2
LOCAL_WARM_UP_DELAY_SECONDS = 5  # Lets the Home page render first.

# Slow imports that the first visit to a page would otherwise wait for.
WARM_UP_MODULES = ("pandas", "pyarrow", "clustering.ui.lessons.blocks")


def serve_app(
    host: str,
    port: int | None,
    *,
    open_browser: bool,
    lessons_directory: Path | None = None,
    is_classroom: bool = False,
) -> None:
    """Serve the app until the process is interrupted.

    Args:
        host: The address to listen on. Unless it is in `LOCAL_HOSTS`, users need a join code.
        port: The port, or None for the first free port from 8501.
        open_browser: Whether to open the app in a browser, if there is a display.
        lessons_directory: The lecturer's lessons, or None for the default directory.
        is_classroom: Serve a classroom even on a local `host`, as behind a reverse proxy.
    """
    _validate_host(host)
    is_classroom = is_classroom or host not in LOCAL_HOSTS
    join_code = generate_join_code() if is_classroom else None
    lecturer_code = generate_join_code(LECTURER_CODE_LENGTH) if is_classroom else None
    if lessons_directory is not None:
        lessons_directory = lessons_directory.absolute()
    set_server_config(
        ServerConfig(join_code, lessons_directory, lecturer_code, has_preview_route=True)
    )

    options: dict[str, Any] = {
        "server.address": host,
        "server.headless": True,
        "logger.hideWelcomeMessage": True,
    }
    if port is not None:
        options["server.port"] = port
    middleware = []
    if join_code is not None:
        from clustering.workspaces.classroom import has_stored_work, resume_classroom_queue
        from clustering.workspaces.quotas import MAX_UPLOAD_MB

        options["server.allowedHosts"] = ["*"]
        options["server.maxUploadSize"] = MAX_UPLOAD_MB
        options["server.maxMessageSize"] = CLASSROOM_MAX_MESSAGE_MB
        middleware.append(
            Middleware(
                JoinCodeMiddleware,
                join_code=join_code,
                is_known_token=has_stored_work,
                lecturer_code=lecturer_code,
            )
        )
        resume_classroom_queue()
    # These are last, so that they follow authentication.
    middleware += [Middleware(StartupStyleMiddleware), Middleware(AssetCacheMiddleware)]

    @asynccontextmanager
    async def handle_lifespan(_app: object) -> AsyncIterator[None]:
        selected_port = st.get_option("server.port")
        urls = [f"http://{address}:{selected_port}" for address in list_reachable_addresses(host)]
        print(f"ClusterLab is at {' and '.join(urls)}", flush=True)
        if is_classroom:
            print(f"Join code: {join_code}")
            print(f"Lecturer code: {lecturer_code} (do not show it to students)", flush=True)
        if open_browser and _has_display():
            threading.Timer(BROWSER_DELAY_SECONDS, webbrowser.open, args=[urls[0]]).start()
        _schedule_warm_up(is_classroom=is_classroom)
        yield

    script_path = str(paths.APP_ROOT / "app.py")
    sys.argv = [script_path]  # Streamlit looks for .streamlit/config.toml beside sys.argv[0].
    app = st.App(
        script_path, lifespan=handle_lifespan, routes=[PREVIEW_ROUTE], middleware=middleware
    )
    app.run(config=options)


def _validate_host(host: str) -> None:
    """Raise `InputError` unless a socket can be bound to `host`."""
    try:
        family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as test_socket:
            test_socket.bind(address)
    except (OSError, UnicodeError):
        raise InputError(
            f"--host {host!r} is not an address of this computer; use 0.0.0.0 for all addresses."
        ) from None


def list_reachable_addresses(host: str) -> list[str]:
    """Return the addresses, formatted for a URL, at which clients reach a server on `host`."""
    if host not in WILDCARD_HOSTS:
        is_ipv6 = ":" in host
        return [f"[{host}]" if is_ipv6 else host]
    ipv4_addresses = [
        ip_address(entry.address)
        for interface_entries in psutil.net_if_addrs().values()
        for entry in interface_entries
        if entry.family == socket.AF_INET
    ]
    external_addresses = [
        str(address)
        for address in ipv4_addresses
        if not (address.is_loopback or address.is_link_local)
    ]
    return external_addresses or ["localhost"]


def _has_display() -> bool:
    if sys.platform != "linux":
        return True
    return any(name in os.environ for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))


def _schedule_warm_up(*, is_classroom: bool) -> None:
    """Import `WARM_UP_MODULES` in a background thread. A classroom also prepares its pages."""

    def warm_up() -> None:
        for module_name in WARM_UP_MODULES:
            import_module(module_name)
        if is_classroom:
            _warm_up_classroom()

    timer = threading.Timer(0 if is_classroom else LOCAL_WARM_UP_DELAY_SECONDS, warm_up)
    timer.daemon = True
    timer.start()


def _warm_up_classroom() -> None:
    """Do the work that every student of a class would otherwise start at the same moment."""
    from clustering.lessons.demos import load_demo_bundle
    from clustering.playground.demos.catalog import DEMOS
    from clustering.runs.examples import load_examples

    load_examples()
    for name in DEMOS:
        load_demo_bundle(name, is_preview=True)
        load_demo_bundle(name, is_preview=False)
    query_devices()
