"""Streamlit components that several pages use."""
