"""The Streamlit user interface that app.py and the scripts in pages/ are built from."""
