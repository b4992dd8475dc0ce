"""The parts that pages are made of.

Streamlit reads Markdown in nearly every element, and fetches its images. So whatever might hold
users' text goes through `say`, `bullets` or a data frame, and nothing else.
"""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any, Literal, Self

import pandas as pd
import streamlit as st

from toxaudit.audit.metrics_table import without_facts
from toxaudit.data.writing import to_csv
from toxaudit.metrics.registry import METRICS
from toxaudit.report.charts import Chart

ROWS_SHOWN = 2000
STYLE = """<style>
.tx-answer { font-size: 1.2rem; line-height: 1.45; max-width: 62rem; }
.tx-quiet { opacity: 0.75; font-size: 0.9rem; }
.tx-caveat, .tx-error { padding: 0.4rem 0.8rem; border-left: 3px solid #c98a00; background: rgba(230, 159, 0, 0.13); }
.tx-error { border-color: #b2452f; background: rgba(178, 69, 47, 0.13); }
.tx-comment { white-space: pre-wrap; max-height: 14rem; overflow: auto; padding: 0.6rem 0.8rem; background: #8882; }
.tx-comment mark { color: inherit; background: rgba(230, 159, 0, 0.35); border-radius: 3px; padding: 0 2px; }
[class^="tx-"] { margin: 0; overflow-wrap: anywhere; }
[data-testid="stMainBlockContainer"] { padding: 3.2rem 2.2rem 4rem; }
/* A button from before the last change would give a file that no longer matches the screen. */
[data-stale="true"] [data-testid="stDownloadButton"] { pointer-events: none; }
</style>"""
_CHART_TOOLS = {"displaylogo": False, "modeBarButtons": [["toImage"]]}


def say(text: object, kind: Literal["answer", "plain", "quiet", "caveat", "error", "comment"] = "plain") -> None:
    st.html(f'<p class="tx-{kind}" dir="auto">{escape(str(text))}</p>')


def bullets(sentences: Iterable[str], *, numbered: bool = False) -> None:
    if items := "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences):
        tag = "ol" if numbered else "ul"
        st.html(f'<{tag} class="tx-list" style="padding-left: 1.3rem">{items}</{tag}>')


def explain(metrics: Iterable[str], *more: str) -> None:
    lines = [f"<b>{escape(METRICS[name].title)}:</b> {escape(METRICS[name].explanation)}" for name in metrics]
    st.html(f'<p class="tx-quiet">{"<br>".join([*lines, *map(escape, more)])}</p>')


def download(label: str, name: str, content: Callable[[], bytes], **options: Any) -> None:
    st.download_button(
        label, content, name, key=f"download {name}", on_click="ignore", icon=":material/download:", **options
    )


def frame(table: pd.DataFrame, **options: Any) -> Any:
    numbers = {str(name): st.column_config.NumberColumn(format="%.4g") for name in table.select_dtypes("float")}
    numbers |= {
        name: st.column_config.NumberColumn(format="%,.0f") for name in numbers if table[name].abs().max() >= 1000
    }
    configured = numbers | options.pop("column_config", {})
    shown = st.dataframe(table.head(ROWS_SHOWN), hide_index=True, column_config=configured, placeholder="", **options)
    if len(table) > ROWS_SHOWN:
        say(f"The first {ROWS_SHOWN:,} of {len(table):,} rows. The CSV has them all.", "quiet")
    return shown


def table(content: pd.DataFrame, name: str, **options: Any) -> None:
    frame(content, **options)
    download("Download CSV", f"{name}.csv", lambda: to_csv(content))


def folded_table(content: pd.DataFrame, name: str, title: str = "Table") -> None:
    folded, button = st.columns([5, 1.2])
    with folded.expander(title):
        frame(content)
    with button:
        download("CSV", f"{name}.csv", lambda: to_csv(content), width="stretch")


def chart(drawn: Chart, name: str, on_click: Callable[[list[str]], None] | None = None) -> None:
    """A chart over its table and CSV. `on_click` gets the model, group and metric of the point clicked."""
    key = f"chart {name}"

    def clicked() -> None:
        points = st.session_state[key].selection.points
        if on_click and points and "customdata" in points[0]:
            found = points[0]["customdata"]
            on_click(list(found.values()) if isinstance(found, dict) else found)

    picking: dict[str, Any] = {"on_select": clicked, "selection_mode": "points"} if on_click else {}
    st.plotly_chart(drawn.plot, key=key, config=_CHART_TOOLS, **picking)
    folded_table(without_facts(drawn.table), name)


def section(titles: list[str], key: str) -> str:
    """Like tabs, but only the chosen one is computed."""
    st.session_state.setdefault(key, titles[0])
    if st.session_state[key] not in titles:
        st.session_state[key] = titles[0]
    return (
        st.segmented_control(
            "Section", titles, key=key, required=True, label_visibility="collapsed", persist_state="session"
        )
        or titles[0]
    )


def pick(label: str, options: list[str], key: str, **more: Any) -> str:
    """A choice that lasts between pages, for as long as it is still on offer."""
    if st.session_state.get(key) not in options:
        st.session_state[key] = options[0]
    return st.selectbox(label, options, key=key, persist_state="session", **more)


class Progress:
    """A Reporter that draws on the page."""

    def __enter__(self) -> Self:
        self._log, self._stage, self._bar = st.container(), st.empty(), st.empty()
        self.messages: list[str] = []
        return self

    def __exit__(self, *_: object) -> None:
        self._stage.empty()
        self._bar.empty()

    def say(self, message: str) -> None:
        self.messages.append(message)
        with self._log:
            say(message, "quiet")

    def progress(self, stage: str, done: int, total: int) -> None:
        self._stage.text(stage)
        self._bar.progress(done / max(total, 1))
