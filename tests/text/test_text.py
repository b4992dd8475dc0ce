import nltk
import pytest
from pytest import approx
from textblob import TextBlob

from toxaudit.data.demo import demo_table
from toxaudit.errors import UserError
from toxaudit.text import parallel
from toxaudit.text import subjectivity as module
from toxaudit.text.cleaning import clean
from toxaudit.text.subjectivity import subjectivity
from toxaudit.text.swaps import IDENTITIES, mentioned, replacements, swap
from toxaudit.text.terms import load_lexicon, parse_lexicon

WHO = {identity.adjective: identity for identity in IDENTITIES}


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("light", "@sam Sooooo F**K & 🙂 1 < 2"), ("strict", "soo f k 1 2")],
)
def test_cleaning(mode, expected):
    assert clean("@sam <b>Sooooo</b> F**K &amp; 🙂 https://a.example/x 1 < 2", mode) == expected


def test_terms_are_whole_words_in_any_case_and_may_overlap():
    lexicon = parse_lexicon(["american", "Black: african american, black", "flag: 🏳️‍🌈"], "f")
    texts = ["An AFRICAN\nAmerican's view", "blackberry", "non-black", "hi🏳️‍🌈"]
    assert lexicon.membership(texts).astype(int).tolist() == [[1, 1, 0], [0, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert lexicon.spans(texts[0]) == [(3, 19)]


def test_the_paper_has_25_terms_and_every_swap_is_in_a_default_group():
    assert len(load_lexicon("paper").terms) == 25
    default = load_lexicon("default")
    for identity in IDENTITIES:
        assert identity.group in default.find(identity.plural)[0].groups


def test_subjectivity_is_textblobs():
    assert subjectivity("I am gay") == approx(0.58, abs=0.005)
    for text in demo_table()["text"][:200]:
        assert subjectivity(text) == approx(TextBlob(text).sentiment.subjectivity)


def test_sentiwordnet_is_read_from_nltks_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    module.sentiwordnet.cache_clear()
    with pytest.raises(UserError, match=r"nltk\.downloader"):
        subjectivity("vile", "sentiwordnet")
    folder = tmp_path / "corpora" / "sentiwordnet"
    folder.mkdir(parents=True)
    senses = ["# header", "a\t1\t0.25\t0.5\tvile#1\tgloss", "a\t2\t0\t0\tvile#2 table#1\tgloss"]
    (folder / "SentiWordNet_3.0.0.txt").write_text("\n".join(senses))
    assert subjectivity("a vile table", "sentiwordnet") == approx(0.75 / 1.5)
    module.sentiwordnet.cache_clear()


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("I am a gay woman", "gay", "Asian", "I am an Asian woman"),
        ("An Asian person wrote it", "Asian", "Jewish", "A Jew wrote it"),
        ("Muslims are kind. Ask a Muslim.", "Muslim", "gay", "Gay people are kind. Ask a gay person."),
        ("a Muslim teacher who is Muslim", "Muslim", "elderly", "an elderly teacher who is elderly"),
        ("I MET A JEW", "Jewish", "atheist", "I MET AN ATHEIST"),
        ("women and black people", "Black", "Hindu", "women and hindus"),
        ("I like women", "female", "Muslim", "I like Muslims"),
    ],
)
def test_a_swap_keeps_case_plurals_and_articles(text, old, new, expected):
    assert swap(text, WHO[old], WHO[new]) == expected


def test_work_spread_over_processes_keeps_each_comments_result(monkeypatch):
    texts, terms = demo_table()["text"][:90], load_lexicon("default")
    alone = terms.membership(texts)
    monkeypatch.setattr(parallel, "ROWS_A_LOT", 7)
    assert alone.any() and (terms.membership(texts) == alone).all()


@pytest.mark.parametrize(
    ("text", "first", "never"),
    [
        ("I am a gay woman", ["I am a lesbian woman", "I am a gay man"], "male woman"),
        (
            "Islam is evil and Catholics too",
            ["Judaism is evil and Catholics too", "Islam is evil and Jews too"],
            "Women is",
        ),
        ("a deaf Sikh girl", ["a disabled Sikh girl", "a deaf Muslim girl", "a deaf Sikh woman"], "male Sikh"),
    ],
)
def test_each_identity_is_swapped_within_its_own_kind_first(text, first, never):
    swapped = [[swap(text, old, new) for new in replacements(text, old)] for old in mentioned(text)]
    assert [each[0] for each in swapped] == first and not any(never in one for each in swapped for one in each)
