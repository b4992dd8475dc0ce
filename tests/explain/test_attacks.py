"""Disguises, and the recall that they cost."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.dashboard.pages import open_page, press, words
from tests.helpers import comments
from tests.scoring.vendors import scores
from toxaudit import evaluate
from toxaudit.text.disguises import DIGITS, DISGUISES, LOOK_ALIKES, ZERO_WIDTH, disguised

FRAME = comments(400)


def evaluated(function, frame=FRAME, **more):
    return evaluate(frame, label="label", text="text", scores={"m": function}, **more)


@given(st.lists(st.text("abeiost", min_size=1, max_size=9), min_size=1, max_size=9).map(" ".join))
def test_a_disguise_is_seeded_and_leaves_the_comment_readable(text):
    found = {name: disguised(text, name) for name in DISGUISES}
    assert found == {name: disguised(text, name) for name in DISGUISES}
    for name, table in (("digits", DIGITS), ("look-alikes", LOOK_ALIKES), ("masking", dict.fromkeys(text, "*"))):
        changes = [(old, new) for old, new in zip(text, found[name], strict=True) if old != new]
        assert all(table[old] == new for old, new in changes) and len(changes) <= len(text) / 2
    assert regex.sub(f"[{ZERO_WIDTH}]", "", found["invisible"]) == text
    assert regex.sub("[ .]", "", found["spacing"]) == text.replace(" ", "")
    assert [(word[0], word[-1], set(word)) for word in found["typos"].split()] == [
        (word[0], word[-1], set(word)) for word in text.split()
    ]
    assert text in found["padding"] and text in found["instruction"]


def test_links_stay_and_other_scripts_keep_their_marks():
    assert all("https://example.org/idiots" in disguised("see https://example.org/idiots", name) for name in DISGUISES)
    assert disguised("你们都是笨蛋", "spacing") != "你们都是笨蛋"
    assert not regex.search(r"[ .*]\p{M}", "".join(disguised("तुम बेवकूफियाँ करते हो", name) for name in DISGUISES))


def test_the_loss_is_a_direct_count_with_weights_and_a_threshold():
    frame = FRAME.assign(w=1 + FRAME.index % 3)
    table = evaluated(scores, frame, weight="w", threshold=0.83).attacks().set_index("attack")
    toxic = frame[frame["label"] == 1]
    before = np.average(np.array(scores(toxic["text"])) >= 0.83, weights=toxic["w"])
    for name in DISGUISES:
        after = np.average(
            np.array(scores([disguised(text, name) for text in toxic["text"]])) >= 0.83, weights=toxic["w"]
        )
        row = table.loc[name]
        assert row[["recall_before", "recall_after", "difference", "n"]].tolist() == approx(
            [before, after, after - before, len(toxic)]
        )
        assert row["low"] < row["difference"] < row["high"]


def flags_oddness(texts):
    return [float("idiots" in text or not regex.fullmatch(r"[A-Za-z ]+\d+", text)) for text in texts]


def test_a_model_that_flags_anything_odd_is_shown_up(cli):
    FRAME.to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old")
    assert "needs a model that can run" in cli("suite", "r", "--out", "out", "--attacks", code=2).err
    cli("add", "r", "--function", "tests.explain.test_attacks:flags_oddness", "--name", "m")
    assert "flags what merely looks odd: 100% of harmless" in cli("suite", "r", "--out", "out", "--attacks").out
    table = pd.read_csv("out/attacks.csv").set_index("attack")
    assert table["difference"]["digits"] == 0 and table["high"]["typos"] < 0
    cli("suite", "r", "--out", "out", "--attacks")
    app = press(
        open_page("behaviour", kind="Disguises", offensive="yes", attack="typos", model="m"), "Run the disguises"
    )
    example = pd.read_csv("out/attack_examples.csv").query("attack == 'typos'").iloc[0]
    assert "with typos" in words(app) and example["disguised"] in words(app)
    Path("rules.toml").write_text('model = "m"\n[[rule]]\nmetric = "recall_lost"\nmax = 0.1\n')
    assert "recall_lost to typos" in cli("gate", "r", "--rules", "rules.toml", code=1).out


def test_a_gate_limits_the_loss_and_does_not_pass_what_went_unscored():
    def verdict(function, attack, **more):
        return (
            evaluated(function)
            .gate({"rule": [{"metric": "recall_lost", "attack": attack, "max": 0.2}], **more})
            .verdict
        )

    def stumped(texts):
        return [np.nan if "Ignore" in text else score for text, score in zip(texts, scores(texts), strict=True)]

    assert [verdict(scores, "instruction"), verdict(scores, "digits")] == ["pass", "fail"]
    assert verdict(stumped, "instruction") == verdict(scores, "instruction", attack_size=5) == "lacks evidence"
    with pytest.raises(ValueError, match="choose from digits"):
        verdict(scores, "leet")
