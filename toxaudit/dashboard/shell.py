"""Navigation, login and the shared controls, around whichever page is open."""

import importlib
from types import ModuleType

import streamlit as st

from toxaudit.dashboard import sidebar, state
from toxaudit.dashboard.context import Context
from toxaudit.dashboard.login import require_login
from toxaudit.dashboard.widgets import STYLE, bullets, say
from toxaudit.errors import UserError
from toxaudit.store.workspace import Workspace

PAGES = ("overview", "fairness", "calibration", "thresholds", "errors", "probe", "behaviour", "data", "export")


def main() -> None:
    st.set_page_config(page_title="toxaudit", layout="wide")
    # No page icons: Streamlit would fetch each from Google as the favicon.
    pages = [st.Page(f"pages/{name}.py", title=name.title(), default=name == PAGES[0]) for name in PAGES]
    page = st.navigation(pages, position="top")
    st.html(STYLE)
    require_login()
    st.session_state["inside shell"] = True
    try:
        page.run()
    finally:
        st.session_state["inside shell"] = False


def show(name: str) -> None:
    """Each file in pages/ calls this. On a fresh server Streamlit runs a deep link's file without app.py."""
    if not st.session_state.get("inside shell"):
        main()
        return
    try:
        _draw(name)
    except (UserError, OSError) as error:
        say(error, "error")
        st.button("Start from the default view", on_click=state.reset)
    if st.user.get("is_logged_in"):
        st.sidebar.button("Sign out", on_click=st.logout)


def _draw(name: str) -> None:
    state.read_url()
    if destination := st.session_state.pop("go to", None):
        st.switch_page(f"pages/{destination}.py")
    workspace = Workspace()
    names = workspace.names()
    if not names and not state.current().run:
        _view("data").welcome(workspace)
        return
    if not state.current().run:
        newest = max(names, key=lambda each: workspace.path(each).stat().st_mtime)
        st.session_state["view"] = state.current().model_copy(update={"run": newest})
    view = state.current()
    with st.sidebar:
        if view.run in names:
            sidebar.run_picker(names)
        context = Context(workspace.open(str(view.run)), view)
        if context.models:
            sidebar.controls(context)
    state.write_url()
    st.title(name.title())
    for caveat in context.data.caveats:
        say(caveat, "caveat")
    if messages := st.session_state.pop("just imported", None):
        with st.expander("Imported. This is what was understood.", expanded=True):
            bullets(messages)
    if name != "data":
        context.data.require_rows()
    _view(name).show(context)


def _view(name: str) -> ModuleType:
    return importlib.import_module(f"toxaudit.dashboard.views.{name}")
