"""Select the device to train on."""

from concurrent.futures import Future, ThreadPoolExecutor

import streamlit as st

from clustering.core.devices import DeviceList
from clustering.execution.processes import query_devices
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.escaping import escape_markdown

POLL_INTERVAL_SECONDS = 0.5


@st.cache_resource(show_spinner=False)
def _get_device_detection() -> Future[DeviceList]:
    """Return the process's device detection. The first call starts it in the background."""
    return ThreadPoolExecutor(max_workers=1).submit(query_devices)


@st.fragment(run_every=POLL_INTERVAL_SECONDS)
def _render_placeholder() -> None:
    """Render a disabled menu, and rerun the page when the detection finishes."""
    if _get_device_detection().done():
        st.rerun()
    st.selectbox("Device", ["Detecting devices…"], disabled=True)


def render_device_selector() -> str:
    """Return the selected device, which is "auto" during the seconds that detection takes."""
    detection = _get_device_detection()
    if not detection.done():
        _render_placeholder()
        return "auto"

    devices = detection.result()
    device_labels = {
        device: description if device in ("cpu", "mps") else f"{description} ({device})"
        for device, description in devices.descriptions.items()
    }
    labels = {"auto": f"Automatic: {device_labels[devices.resolve('auto')]}", **device_labels}
    return render_choice(
        "device", st.selectbox, "Device", list(labels), format_func=labels.__getitem__
    )


def render_device_advice() -> None:
    """If an NVIDIA GPU is present but unusable, show how to fix that."""
    detection = _get_device_detection()
    advice = detection.result().advice if detection.done() else None
    if advice:
        st.warning(escape_markdown(f"Note: {advice}"), icon=":material/memory:")
