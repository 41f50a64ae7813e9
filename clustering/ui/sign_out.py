"""The sidebar's sign-out control on a classroom server."""

import streamlit as st

from clustering.server.auth import SIGN_OUT_FIELD, USER_TOKEN_COOKIE


def render_sign_out_button() -> None:
    """Render a popover with the user's personal key, and a form that `server/auth.py` handles."""
    with st.popover("Sign out", icon=":material/logout:", type="tertiary"):
        st.write("Copy your personal key first. You need it to open your work again.")
        st.code(st.context.cookies.get(USER_TOKEN_COOKIE, ""), language=None)
        st.html(
            f'<form method="post" class="cl-sign-out"><button name="{SIGN_OUT_FIELD}" value="1">'
            "Sign out of this browser</button></form>"
        )
