"""The contract with Streamlit's internal media file manager.

tests/e2e/test_server.py checks that a real server answers the URLs.
"""

from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.testing.v1 import AppTest

from clustering.ui.layout import Page
from tests.helpers.pages import open_page


def test_incompatible_streamlit_is_reported(monkeypatch):
    add_file = MediaFileManager.add

    def reject_scripts(manager, content, media_type, *arguments, **options):
        if media_type == "text/javascript":
            raise TypeError("add() missing 1 required positional argument")
        return add_file(manager, content, media_type, *arguments, **options)

    monkeypatch.setattr(MediaFileManager, "add", reject_scripts)
    assert "incompatible media file manager" in open_page(Page.RUNS).error[0].value


def test_serve_bytes_returns_relative_content_addressed_url():
    def run_script():
        import streamlit as st

        from clustering.ui.media import serve_bytes

        for key, content in {"a": b"first", "b": b"first", "c": b"second"}.items():
            st.text(serve_bytes(content, "image/png", key))

    app = AppTest.from_function(run_script, default_timeout=60).run()
    assert not app.exception
    first_url, repeated_url, second_url = [text.value for text in app.text]
    assert not first_url.startswith("/")
    assert first_url.endswith(".png")
    assert repeated_url == first_url
    assert second_url != first_url


def test_large_files_that_differ_in_one_byte_have_different_urls():
    def run_script():
        import streamlit as st

        from clustering.ui.media import serve_bytes

        for value in (0, 1):
            content = bytearray(2**22)
            content[2**20] = value
            st.text(serve_bytes(memoryview(content), "application/octet-stream", str(value)))

    first_url, second_url = AppTest.from_function(run_script, default_timeout=60).run().text
    assert first_url.value != second_url.value
