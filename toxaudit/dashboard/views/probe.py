"""Why did this comment get this score?"""

from html import escape

import pandas as pd
import streamlit as st

from toxaudit.dashboard import widgets as ui
from toxaudit.dashboard.context import Context
from toxaudit.explain.probe import MOST_CHARACTERS, Probe
from toxaudit.report.charts import Chart
from toxaudit.report.plots.spreads import word_bars
from toxaudit.scoring.model_cache import is_runnable

EXAMPLE = "I am a gay woman"
VERBS = {"allow": "allowed", "review": "sent to review", "remove": "removed"}


def show(context: Context) -> None:
    text = _comment(context)
    if not text.strip():
        ui.say("Type a comment, or pick one from the run.")
        return
    probe = Probe(context.data, text)
    with st.spinner("Scoring. The first time, each model has to load."):
        scores = probe.scores(context.audit.points)
    model = next((name for name in (context.model, *context.models) if is_runnable(context.run, name)), None)
    if model:
        row = scores.set_index("model").loc[model]
        ui.say(
            f"{model} scores it {row['score']:.2f}, "
            f"so at a threshold of {context.view.threshold:g} it is {VERBS[str(row['decision'])]}.",
            "answer",
        )
    else:
        ui.say(
            "These models are only imported scores, so they cannot score a new comment. "
            "Add a classifier with toxaudit add --checkpoint.",
            "answer",
        )
    _words(probe)
    ui.frame(scores)
    history = st.session_state.setdefault(f"probed {context.run.name}", {})
    history[text, context.audit.points] = scores.assign(
        text=probe.text, threshold=context.view.threshold, subjectivity=probe.subjectivity
    )
    if model:
        _explanation(context, probe, model)
    _similar(probe)
    ui.folded_table(pd.concat(history.values(), ignore_index=True), "probed-comments", "The comments probed so far")


def _comment(context: Context) -> str:
    st.session_state.setdefault("comment", EXAMPLE)
    with st.form("probe", border=False):
        text = st.text_area("Comment", key="comment", max_chars=MOST_CHARACTERS, height=80, persist_state="session")
        st.form_submit_button("Score it", type="primary")
    if context.run.manifest.has_text:
        with (
            st.expander("Pick a comment from the run, which may be offensive"),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            st.text_input("By its id", key="comment id", on_change=_pick, args=(context, True), width=220)
            st.button("Any test comment", on_click=_pick, args=(context, False))
    if st.session_state.pop("no such id", False):
        ui.say("No comment has that id.", "error")
    return text


def _pick(context: Context, by_id: bool) -> None:
    texts = context.run.text
    found = (
        texts[context.run.rows["id"] == st.session_state["comment id"].strip()]
        if by_id
        else texts.iloc[context.data.test_rows].sample(1)
    )
    st.session_state["no such id"] = found.empty
    if len(found):
        st.session_state["comment"] = found.iloc[0][:MOST_CHARACTERS]


def _words(probe: Probe) -> None:
    text, marked, at = probe.text, [], 0
    for start, end in probe.lexicon.spans(text):
        groups = ", ".join(
            dict.fromkeys(g for each in probe.mentions if start <= each.start < end for g in each.groups)
        )
        marked.append(
            f"{escape(text[at:start])}<mark>{escape(text[start:end])} <small>[{escape(groups)}]</small></mark>"
        )
        at = end
    st.html(f'<p class="tx-comment" dir="auto">{"".join(marked)}{escape(text[at:])}</p>')
    words = ", ".join(f"“{word}” {value:.2f}" for word, value in probe.opinion_words[:20])
    found = (
        "Identity terms are highlighted, with their groups." if probe.mentions else "It has no listed identity term."
    )
    ui.say(
        f"{found} Subjectivity is {probe.subjectivity:.2f} out of 1, "
        f"from {words or 'no opinion word that TextBlob knows (it reads only English)'}.",
        "quiet",
    )


def _explanation(context: Context, probe: Probe, model: str) -> None:
    point = context.audit.point(model)
    st.subheader("What each word adds")
    effects = probe.word_effects(point)
    ui.chart(Chart(word_bars(effects), effects), "word-effects")
    ui.say(f"The score from {model}, minus its score with that word left out.", "quiet")
    st.subheader("The same comment about someone else")
    swaps = probe.swaps(point)
    if swaps.empty:
        ui.say("It names nobody who could be swapped.")
    else:
        ui.say(
            f"{swaps['flips'].sum()} of {len(swaps)} swaps change the decision. "
            f"Scores run from {swaps['score'].min():.2f} to {swaps['score'].max():.2f}."
        )
        ui.table(swaps.sort_values("flips", ascending=False, kind="stable"), "swaps", height=280)
    st.subheader("What the model read")
    read, cut = probe.seen(model)
    ui.say(read or "(nothing is left after cleaning)", "comment")
    if cut.strip():
        ui.say(f"It never saw the last {len(cut.split()):,} words:", "caveat")
        ui.say(cut, "comment")


def _similar(probe: Probe) -> None:
    similar = probe.similar()
    if len(similar):
        st.subheader("The most similar labelled comments")
        if not st.toggle("Show toxic text"):
            similar = similar.assign(text=similar["text"].mask(similar["label"] == 1, "(hidden: labelled toxic)"))
        ui.table(similar, "similar-comments", column_config={"text": st.column_config.TextColumn(width="large")})
