"""Text formats that several packages use."""

import base64

_MAX_DISPLAYED_SECONDS = 100


def format_duration(seconds: float) -> str:
    """Format an estimated duration, such as "about 40 s" or "about 3 min"."""
    if seconds < _MAX_DISPLAYED_SECONDS:
        return f"about {max(1, round(seconds))} s"
    return f"about {round(seconds / 60)} min"


def make_data_uri(content: bytes, media_type: str) -> str:
    """Encode `content` as a base64 `data:` URI."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def replace_surrogates(text: str) -> str:
    """Replace the lone surrogates of a path that is not valid UTF-8 with U+FFFD, for display."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
