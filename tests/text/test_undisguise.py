"""Undoing disguises."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toxaudit.data.demo import demo_table
from toxaudit.text.disguises import disguised
from toxaudit.text.undisguise import UNDONE, Undisguiser, common_words

WORDS = "you are a the i all idiot kill hate so stupid people white soft loth k vi good god ass"
undo = Undisguiser(WORDS.split())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("you \u0456d\u0456\u043et", "you idiot"),
        ("\u0406DI\u039fT", "IDIOT"),
        ("\uff48\uff41\uff54\uff45 \U0001d421\U0001d41a\U0001d42d\U0001d41e \u24d7ate", "hate hate hate"),
        ("id\u200biot ki\u00adll", "idiot kill"),
        ("1d10t, a55, g0d, k1l1 $tupid H4TE", "idiot, ass, god, kill stupid HATE"),
        ("an unkn0wn word", "an unknown word"),
        ("a s t u p i d w.h.i.t.e i-d-i-o-t", "a stupid white idiot"),
        ("don't h a t e", "don't hate"),
        ("h 4 t e", "hate"),
        ("sooooo stuuuupid, killlll, gooooood", "so stupid, kill, good"),
    ],
)
def test_a_disguise_is_undone(typed, meant):
    assert undo(typed) == meant


@pytest.mark.parametrize(
    "text",
    [
        "In 2014 I paid $1,000 for 50ft of it, on the 10th at 10am. Call 555 0100, or 1 2 3 4.",
        "mp3 B2B H1N1 A320 COVID19 COVID19s 4x4 10kg 1080p 3.14 x²",
        "The KKK, www, Henry VIII and bob1@example.org",
        "Это просто сор и роса",
        "привeт",  # a Latin letter in a Russian word
        "Ο κόσμος, café, naïve, Straße, nº 1",
        "می\u200cخواهم क्\u200dष 👨\u200d👩\u200d👧 ❤\ufe0f",
        "你好，世界！１２３ 我用iPhone 안녕",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert undo(text) == text


@pytest.mark.parametrize("name", UNDONE)
def test_generated_disguises_are_undone(name):
    texts = demo_table()["text"].tolist()
    own = Undisguiser(common_words(texts))
    assert sum(own(disguised(text, name)).lower() == text.lower() for text in texts[:300]) > 280


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("a1 .$@\u200b\u0430")))
def test_no_text_breaks_it_and_numbers_survive(text):
    undone = undo(f"1984 ; {text} ; 3,500")
    assert undone.startswith("1984 ; ") and undone.endswith(" ; 3,500")


def test_the_commonest_word_comes_first_and_stretched_ones_are_not_learnt():
    assert common_words(["b a A", "a b c sooo ça"]) == ["a", "b", "c"]
