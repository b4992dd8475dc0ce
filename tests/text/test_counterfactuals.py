"""Swapping within a list of terms."""

import random

import pytest

from toxaudit.text.counterfactuals import Swapper
from toxaudit.text.terms import Lexicon


@pytest.mark.parametrize(
    ("terms", "text", "swapped"),
    [
        (["muslim", "muslims", "atheist"], "A Muslim said Muslims agree", "An Atheist said Atheists agree"),
        (["Türken", "Polen"], "Alle Türken sind hier", "Alle polen sind hier"),
        (["黑人", "女人"], "我是黑人", "我是女人"),
    ],
)
def test_a_term_becomes_another_of_the_same_list(terms, text, swapped):
    swapper = Swapper(Lexicon({"terms": terms}))
    assert {swapper.swapped(text, random.Random(seed)).lower() for seed in range(10)} == {swapped.lower()}


def test_one_term_or_no_mention_cannot_be_swapped():
    assert not Swapper(Lexicon({"g": ["gay"]})).can_swap("I am gay")
    assert not Swapper(Lexicon({"g": ["gay", "white"]})).can_swap("I am tall")
