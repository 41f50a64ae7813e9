"""Validation of figure dictionaries, which the application sends without validating."""

import json

import plotly.graph_objects as go

from clustering.plotting.serialization import serialize_figure


def validate_figure(figure):
    """Raise ValueError if Plotly rejects a property, before or after serialization."""
    assert go.Figure(figure).data
    assert go.Figure(json.loads(serialize_figure(figure))).data
