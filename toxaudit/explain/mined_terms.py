"""Words and phrases whose harmless comments are flagged far too often."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array
from scipy.special import betainc

from toxaudit.stats.design import NO_EFFECT, Design, Effect, Spread, cluster_effect
from toxaudit.stats.intervals import Moments, Unseen
from toxaudit.text.words import pieces, with_pairs, words

FEWEST_COMMENTS = 5
FALSE_DISCOVERIES = 0.05
LEAST_RATIO = 2
LENGTH_BANDS = 10
COLUMNS = ["term", "n_harmless", "n_flagged", "fpr", "low", "high", "expected_fpr", "q_value"]


def overflagged_terms(texts: Sequence[str], flagged: np.ndarray, design: Design) -> pd.DataFrame:
    """From harmless comments, the surest first.

    Long comments hold more words and are often flagged more, so each term is tested against comments
    of like length. False discoveries are held to 5% by Benjamini-Yekutieli, since terms overlap.
    """
    from scipy.stats import false_discovery_control  # late: these two take a second to import
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(analyzer=lambda text: with_pairs(words(text)), binary=True, min_df=FEWEST_COMMENTS)
    try:
        present = csc_array(vectoriser.fit_transform(texts))
    except ValueError:  # no term is common enough
        return pd.DataFrame(columns=COLUMNS)
    weights, n, hits = design.weights, present.sum(axis=0), flagged.astype(int) @ present
    totals = np.array([weights, weights**2])
    moments = Moments.of_share((totals * flagged) @ present, (totals * ~flagged) @ present)
    expected = (weights * _usual_rates(texts, flagged, weights)) @ present / moments.weight
    unseen = Unseen(*[design.unseen_weight(np.array([n, moments.weight, moments.squared_weight]))] * 2)
    effect = _effect(design, present, flagged, moments, unseen)
    with np.errstate(invalid="ignore", divide="ignore"):
        # The level at which the lower bound reaches the expected rate. Unweighted, it is the binomial test.
        p_values = np.where(hits > 0, betainc(*moments.beta(unseen.low, 0, effect), expected.clip(0, 1)), 1)
    q_values = false_discovery_control(p_values, method="by")
    found = np.flatnonzero((q_values <= FALSE_DISCOVERIES) & (moments.mean >= LEAST_RATIO * expected))
    terms = vectoriser.get_feature_names_out()
    explained, kept = np.zeros(len(texts), bool), []
    for at in sorted(found, key=lambda at: (p_values[at], -hits[at], len(terms[at]))):
        rows = present[:, [at]].indices
        wrong = rows[flagged[rows]]
        if explained[wrong].mean() < 0.5:  # otherwise it only keeps company with a surer term
            kept.append(at)
            explained[wrong] = True
    columns = (terms, n, hits, *moments.interval(unseen, effect=effect), expected, q_values)
    return pd.DataFrame({name: column[kept] for name, column in zip(COLUMNS, columns, strict=True)})


def _usual_rates(texts: Sequence[str], flagged: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each comment, the flag rate of those of like length."""
    ranks = pd.Series([len(pieces(text)) for text in texts]).rank(method="min").to_numpy(int) - 1
    bands = (ranks * LENGTH_BANDS // len(texts)).astype(int)
    return np.bincount(bands, weights * flagged)[bands] / np.bincount(bands, weights)[bands]


def _effect(design: Design, present: csc_array, flagged: np.ndarray, moments: Moments, unseen: Unseen) -> Effect:
    if design.clusters is None:
        return NO_EFFECT
    in_cluster = csr_array((design.weights, (design.clusters, np.arange(len(design)))))  # (clusters, comments)
    weights, hits = in_cluster @ present, in_cluster.multiply(flagged) @ present  # (clusters, terms)
    deviation = (hits - weights.multiply(moments.mean)).power(2).sum(axis=0)
    by_cluster = Spread(deviation / moments.weight**2, moments.weight**2 / weights.power(2).sum(axis=0))
    return Effect(clusters=cluster_effect(moments.spread, by_cluster, moments.step(unseen)))


def spellings(term: str, texts: Iterable[str]) -> list[str]:
    """Mining ignores what stands between words, and a list of terms does not: "anti muslim" is also "anti-muslim"."""
    pattern = re.compile(r"(?<!\w)" + r"\W+".join(map(re.escape, term.split())) + r"(?!\w)")
    return sorted({term, *(" ".join(found.split()) for text in texts for found in pattern.findall(text.lower()))})
