"""The few things that only the browser knows or can do."""

import base64
import uuid

import streamlit as st

SCREEN = """
export default function ({ data, setTriggerValue }) {
  const narrow = matchMedia("(max-width: 760px)");
  narrow.onchange = () => narrow.matches !== data.narrow && setTriggerValue("resized", { narrow: narrow.matches });
  narrow.onchange();
  return () => (narrow.onchange = null);
}
"""


def watch_screen() -> None:
    def resized() -> None:
        if found := st.session_state["screen"].get("resized"):
            st.session_state["narrow"] = found["narrow"]

    st.components.v2.component("screen", js=SCREEN)(
        data={"narrow": is_narrow()}, key="screen", on_resized_change=resized
    )


def is_narrow() -> bool:
    return st.session_state.get("narrow", False)


def _run(script: str) -> None:
    """The comment makes it a new element each time, so that it runs again."""
    st.html(f"<script>/* {uuid.uuid4().hex} */ {{ {script} }}</script>", unsafe_allow_javascript=True)


def save_button(label: str, name: str, content: bytes) -> None:
    """For a small file beside a box that is typed in. A download button would miss what was typed without Enter."""
    if st.button(label, key=f"save {name}"):
        href = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
        _run(f'Object.assign(document.createElement("a"), {{ href: "{href}", download: "{name}" }}).click();')


def remember_link() -> None:
    """Streamlit returns from signing in to its front page."""
    _run('sessionStorage.setItem("toxaudit link", location.href);')


def return_to_link() -> None:
    _run(
        'const link = sessionStorage.getItem("toxaudit link"); sessionStorage.removeItem("toxaudit link");'
        "if (link && link !== location.href) location.replace(link);"
    )
