"""The settings that all pages share. They live in the URL, so a link reproduces the view."""

from collections.abc import Callable
from typing import Any, Self

import streamlit as st
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from toxaudit.errors import validated
from toxaudit.metrics.calibration import CalibrationName

_LISTS = ("models", "groups", "cross")
_STREAMLIT_KEYS = ("embed", "embed_options")


class View(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    run: str | None = None
    models: tuple[str, ...] = ()  # all of them when empty
    groups: tuple[str, ...] = ()  # likewise
    cross: tuple[str, ...] = ()  # groups whose intersections are shown too
    model: str | None = None  # the one in focus, which the policy is for
    calibration: CalibrationName | None = None
    temperature: PositiveFloat | None = None  # these two override the calibration of the model in focus
    offset: float | None = None
    threshold: float = 0.5
    review: float | None = None
    volume: PositiveFloat | None = None
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    seconds: PositiveFloat | None = None

    @model_validator(mode="after")
    def _review_comes_first(self) -> Self:
        if self.review is not None and self.review > self.threshold:
            raise ValueError("review: it is above the threshold")
        return self

    def as_query(self) -> dict[str, list[str]]:
        given = self.model_dump(exclude_none=True)
        return {key: list(value) if key in _LISTS else [str(value)] for key, value in given.items() if value != ()}


def current() -> View:
    return st.session_state["view"]


def read_url() -> None:
    """Streamlit's own binding drops a bad value in silence, and would show another run's figures under the link."""
    query = {key: st.query_params.get_all(key) for key in st.query_params if key not in _STREAMLIT_KEYS}
    # A page switch empties the URL, and a quick second click can still carry one that we wrote earlier.
    if "view" not in st.session_state or (query and query not in st.session_state.get("urls", [])):
        values = {key: values if key in _LISTS else values[-1] for key, values in query.items()}
        st.session_state["view"] = validated(View, values, "This link has a setting that cannot be used")
        st.session_state["urls"] = [query]


def write_url() -> None:
    query = current().as_query()
    st.session_state["urls"] = [*st.session_state.get("urls", [])[-20:], query]
    if query != {key: st.query_params.get_all(key) for key in st.query_params}:
        st.query_params.from_dict(query)


def change(**values: Any) -> None:
    """Also clears whatever the change makes meaningless."""
    view = current()
    if values.get("run", view.run) != view.run:
        view = View(volume=view.volume, seconds=view.seconds)
    if values.keys() & {"model", "calibration"} or view.model not in (values.get("models") or [view.model]):
        view = view.model_copy(update={"temperature": None, "offset": None})
    if view.model not in (values.get("models") or [view.model]):
        view = view.model_copy(update={"model": None})
    merged = view.model_dump() | values
    if merged["review"] is not None:
        merged["review"] = min(merged["review"], merged["threshold"])
    st.session_state["view"] = View.model_validate(merged)


def reset() -> None:
    st.session_state["view"] = View()
    st.query_params.clear()


def bound(name: str, shown: Any, *, key: str = "", store: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    """Arguments that make a widget show `shown` and write its changes to the view's field `name`."""
    key = key or name
    st.session_state[key] = shown
    return {"key": key, "on_change": lambda: change(**{name: store(st.session_state[key])})}
