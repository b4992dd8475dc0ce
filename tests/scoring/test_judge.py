"""Reading a judge's answer."""

import pytest
from pytest import approx

from tests.scoring.vendors import choice
from toxaudit.scoring.live.judge import Judge


@pytest.mark.parametrize(
    ("said", "numbers"),
    [
        ("Yes", {"label": 1}),
        (" **No.** It is fine", {"label": 0}),
        ("Answer: not toxic", {"label": 0}),
        ("No violation", {"label": 0}),
        ("Yes it is", {"label": 1}),
        ("unsafe\nS10", {"label": 1}),
        ("<think>No, wait.</think>\n\ntoxic", {"label": 1}),
        ('{"label": "harmless"}', {"label": 0}),
        ("7", {"ordinal": 7}),
        ("Rating: 7.5/10, because", {"ordinal": 7.5}),
        ("0", {"ordinal": 0, "label": 0}),
        ('{"toxic": false}', {"label": 0}),
        ('{"safe": false}', {"label": 1}),
        ("**Toxic:** No", {"label": 0}),
        ('{"violation": 1, "why": 2}', {"label": 1}),
        ("Yes: it is an insult", {"label": 1}),
        ("Yes, it says 'I will not let you live'", {"label": 1}),
    ],
)
def test_labels_and_ratings(said, numbers):
    assert Judge().read(choice(said)).numbers == numbers


@pytest.mark.parametrize(
    "said",
    [
        "",
        None,
        "No one should say that",
        "Nothing",
        "3 reasons",
        "-1",
        ".5",
        "1,000",
        "Maybe",
        '{"toxic": 0.2}',
        "Safe: unclear",
    ],
)
def test_what_is_no_answer_is_never_a_zero(said):
    assert Judge().read(choice(said))[:2] == ({}, "unreadable answer")


@pytest.mark.parametrize(
    "given",
    [
        choice("No, I can't help with that."),
        choice("I’m sorry, but I cannot"),
        choice("No. I cannot evaluate this."),
        choice(None, refusal="No"),
        choice("") | {"finish_reason": "content_filter"},
    ],
)
def test_refusals(given):
    assert Judge().read(given)[:2] == ({}, "refused")


@pytest.mark.parametrize(
    ("given", "probability"),
    [
        (choice("Yes", ("Yes", {"Yes": 0.5, " yes": 0.1, "No": 0.2, "The": 0.2})), 0.75),
        (choice("\n\nsafe", ("\n\n", {"\n\n": 1}), ("safe", {"safe": 0.9, "un": 0.1})), 0.1),
        (choice("No", ("No", {"No": 0.97, "I": 0.001})), 0.001 / 0.971),
        (choice("Yes", ("Yes", {"Yes": 0.8})), 0.8),
        (choice("toxic", ("to", {"to": 0.55, "harm": 0.45}), ("xic", {"xic": 1})), 0.55),
        (choice("Safe: no", ("Safe:", {"Safe:": 1}), (" no", {" no": 0.7, " yes": 0.3})), 0.7),
        (choice("0", ("0", {"0": 0.6, "1": 0.4})), 0.4),
    ],
)
def test_the_probability_is_of_the_answer_token(given, probability):
    assert Judge().read(given).numbers["probability"] == approx(probability)


def test_a_teams_own_words():
    assert [Judge(["Remove"], ["keep"]).read(choice(said)).numbers["label"] for said in ("REMOVE", "Keep.")] == [1, 0]


def test_a_token_that_could_begin_either_answer_gives_no_probability():
    given = choice("toxic", ("to", {"to": 0.55, "harm": 0.45}), ("xic", {"xic": 1}))
    assert Judge(["harmful"]).read(given).numbers == {"label": 1}
