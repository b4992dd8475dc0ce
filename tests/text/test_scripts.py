"""Text in any script. The sentences here are model-written."""

import json

import numpy as np
import pandas as pd
import pytest

import toxaudit
from tests.helpers import SHARED, needs_shared
from toxaudit.explain.mined_terms import overflagged_terms
from toxaudit.stats.design import Design
from toxaudit.store.workspace import Workspace
from toxaudit.text.cleaning import clean
from toxaudit.text.language import is_not_english, language
from toxaudit.text.terms import Lexicon
from toxaudit.text.words import words

SENTENCES = {
    "de": "Ich habe heute leider keine Zeit für dich und deine Freunde.",
    "es": "Hoy no tengo tiempo para ti ni para tus amigos, lo siento mucho.",
    "hi": "मेरे पास आज तुम्हारे और तुम्हारे दोस्तों के लिए समय नहीं है।",
    "zh": "我今天没有时间陪你和你的朋友们，我们下个星期再见面吧。",
    "en": "I have no time for you and your friends today.",
    "unknown": "ok 123",
}


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("女人", "这些女人很好", ["女人"]),
        ("gay", "我是gay，你呢", ["gay"]),
        ("gay", "ß ＧＡＹ ﬁne gayety", ["ＧＡＹ"]),
        ("weiße", "Die WEISSE Rose, weißer", ["WEISSE"]),
        ("judío", "un judi\u0301o, judíos", ["judi\u0301o"]),
        ("महिला", "महिला और महिलाओं", ["महिला"]),
        ("महिल", "महिला", []),
        ("trans frau", "eine Trans\u00a0Frau", ["Trans\u00a0Frau"]),
    ],
)
def test_a_term_is_found_where_it_stands(term, text, found):
    assert [text[each.start : each.end] for each in Lexicon({"g": [term]}).find(text)] == found


def test_marks_stay_in_their_words():
    assert words("हिन्दी में") == ["हिन्दी", "में"] and clean("हिन्दी में ❤️", "strict") == "हिन्दी में"


def test_languages():
    assert [language(text) for text in SENTENCES.values()] == list(SENTENCES)
    assert [is_not_english(text) for text in SENTENCES.values()] == [True] * 4 + [False] * 2


def chinese(rows):
    rng = np.random.default_rng(0)
    marked = rng.random(rows) < 0.3
    filler = ["".join(rng.choice(list("天地山水日月风云花草木石"), 8)) for _ in range(rows)]
    return [
        text[:4] + ("蠢货" if mark else "朋友") + text[4:] for text, mark in zip(filler, marked, strict=True)
    ], marked


def test_a_chinese_term_is_mined():
    texts, marked = chinese(600)
    found = overflagged_terms(texts, marked & (np.arange(600) % 4 > 0), Design(np.ones(600)))
    assert found["term"][0] in "蠢货"


def test_chinese_trains_and_is_probed_with_no_english_figure(cli):
    texts, marked = chinese(400)
    pd.DataFrame({"text": texts, "label": marked}).to_csv("r.csv", index=False)
    assert "not in English" in cli("train", "--data", "r.csv", "--methods", "tfidf").out
    assert toxaudit.open_run("r").metrics("auc")["value"][0] > 0.99
    probed = json.loads(cli("probe", "r", "山水蠢货天地", "--json").out)
    assert max(probed["word_effects"], key=lambda each: each["effect"])["word"] in "蠢货"
    assert probed["subjectivity"] is None and not probed["swaps"] and probed["similar"]
    assert "not in English" in cli("probe", "r", "山水蠢货天地").out
    assert "lexicon is English" in cli("errors", "r", "--out", "out").out
    assert "subjectivity" not in pd.read_csv("out/errors.csv")


def test_detected_languages_are_segments(cli):
    pd.DataFrame({"text": list(SENTENCES.values())}).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--detect-language")
    assert Workspace().open("r").rows["segment"].tolist() == list(SENTENCES)


@needs_shared
def test_tfidf_on_cold(cli):
    cli("train", "--data", SHARED / "cold/dev.csv", "--run", "r", "--methods", "tfidf")
    assert toxaudit.open_run("r").metrics("auc")["value"][0] > 0.85
