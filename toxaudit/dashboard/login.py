"""With an [auth] section in secrets.toml, only those on the allow-list get past this."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from toxaudit.dashboard import browser
from toxaudit.dashboard.widgets import say


def is_allowed(user: Mapping[str, Any], allowed: Sequence[str] | str) -> bool:
    """Entries are whole addresses, or @domain. An address that the provider marks unverified never passes."""
    email = str(user.get("email") or "").lower()
    if email.count("@") != 1 or str(user.get("email_verified", True)).lower() != "true":
        return False
    entries = {entry.strip().lower() for entry in ([allowed] if isinstance(allowed, str) else allowed)}
    return email in entries or email[email.index("@") :] in entries


def require_login() -> None:
    try:
        secrets = st.secrets.to_dict()
    except StreamlitSecretNotFoundError as error:
        if error.error_id != "no-secrets-found":  # an unreadable file must not open the door
            say("secrets.toml cannot be read, so nobody can sign in. Check its syntax.", "error")
            st.stop()
        return
    if "auth" not in secrets and "access" not in secrets:
        return
    if not st.user.get("is_logged_in"):
        st.title("toxaudit")
        browser.remember_link()
        # Providers are either named, as [auth.NAME], or one is given in [auth] itself.
        named = [
            name
            for name, value in secrets.get("auth", {}).items()
            if isinstance(value, Mapping) and "client_id" in value
        ]
        for name in named:
            st.button(f"Sign in with {name}", type="primary", on_click=st.login, args=(name,))
        if not named or "client_id" in secrets["auth"]:
            st.button("Sign in", type="primary", on_click=st.login)
        st.stop()
    if not is_allowed(st.user.to_dict(), secrets.get("access", {}).get("allowed", [])):
        say(
            f"{st.user.get('email') or 'This account'} is not on the allow-list. Ask whoever runs this dashboard.",
            "error",
        )
        st.button("Sign out", on_click=st.logout)
        st.stop()
    if "view" not in st.session_state:
        with st.sidebar:  # where it moves nothing when it goes
            browser.return_to_link()
