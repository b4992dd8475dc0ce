"""Words and phrases whose harmless comments are flagged far too often."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from toxaudit.stats.intervals import clopper_pearson

FEWEST_COMMENTS = 5
FALSE_DISCOVERIES = 0.05
LEAST_RATIO = 2
LENGTH_BANDS = 10
COLUMNS = ["term", "n_harmless", "n_flagged", "fpr", "low", "high", "expected_fpr", "q_value"]


def overflagged_terms(texts: Sequence[str], flagged: np.ndarray) -> pd.DataFrame:
    """From harmless comments, the surest first.

    Long comments hold more words and are often flagged more, so each term is tested against comments
    of like length. False discoveries are held to 5% by Benjamini-Yekutieli, since terms overlap.
    """
    from scipy.stats import false_discovery_control  # late: these two take a second to import
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(ngram_range=(1, 2), binary=True, min_df=FEWEST_COMMENTS, token_pattern=r"\w+")
    try:
        present = vectoriser.fit_transform(texts).tocsc()
    except ValueError:  # no term is common enough
        return pd.DataFrame(columns=COLUMNS)
    lengths = pd.Series([len(text.split()) for text in texts])
    usual = pd.Series(flagged).groupby((lengths.rank(method="min") - 1) * LENGTH_BANDS // len(texts)).transform("mean")
    n, hits, expected = (np.asarray(each, float) @ present for each in (np.ones(len(texts)), flagged, usual))
    p_values = bdtrc(hits - 1, n.astype(int), (expected / n).clip(0, 1))
    q_values = false_discovery_control(p_values, method="by")
    found = np.flatnonzero((q_values <= FALSE_DISCOVERIES) & (hits >= LEAST_RATIO * expected))
    terms = vectoriser.get_feature_names_out()
    explained, kept = np.zeros(len(texts), bool), []
    for at in sorted(found, key=lambda at: (p_values[at], -hits[at], len(terms[at]))):
        rows = present[:, at].indices
        wrong = rows[flagged[rows]]
        if explained[wrong].mean() < 0.5:  # otherwise it only keeps company with a surer term
            kept.append(at)
            explained[wrong] = True
    n, hits = n[kept], hits[kept]
    fpr = clopper_pearson(np.array([hits, hits]), np.array([n - hits, n - hits]), 1)
    columns = (terms[kept], n.astype(int), hits.astype(int), *fpr, expected[kept] / n, q_values[kept])
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def spellings(term: str, texts: Iterable[str]) -> list[str]:
    """Mining ignores what stands between words, and a list of terms does not: "anti muslim" is also "anti-muslim"."""
    pattern = re.compile(r"(?<!\w)" + r"\W+".join(map(re.escape, term.split())) + r"(?!\w)")
    return sorted({term, *(" ".join(found.split()) for text in texts for found in pattern.findall(text.lower()))})
