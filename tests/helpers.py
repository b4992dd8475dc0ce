"""Small builders that many tests share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from toxaudit.audit.data import AuditData
from toxaudit.audit.metrics_table import metrics_table
from toxaudit.metrics.scored import ScoredModel
from toxaudit.metrics.scores import Scores
from toxaudit.policy.resolve import Request, resolve
from toxaudit.stats.design import Design
from toxaudit.stats.sample import Sample
from toxaudit.store.workspace import Workspace

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the real data is not beside this checkout")

AWKWARD = ["=1+1", "![x](http://127.0.0.1:9/y)", "<b>", "f**k", "$5 or $6", "[/url]"]


def scored(labels, scores, groups=None, weights=None, threshold=0.5, kind="probability", strata=None, clusters=None):
    masks = {name: np.asarray(members, bool) for name, members in (groups or {}).items()}
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    sample = Sample(np.asarray(labels, bool), Design(weights, strata, clusters), masks)
    return ScoredModel(sample, Scores(np.asarray(scores, float), kind), threshold)


def estimates(*arguments, **options):
    """The metrics table of one model, indexed by group and metric."""
    table = metrics_table({"m": scored(*arguments, **options)})
    return table.set_index(["group", "metric"]).sort_index()


def comments(rows=1500, seed=0):
    """A generated export. `old` wrongly flags the group `muslim`, and `new` does not."""
    rng = np.random.default_rng(seed)
    toxic, muslim, women = (rng.random(rows) < share for share in (0.3, 0.25, 0.3))
    words = ["bus", "rent", "school", "match", "budget", "film", "library", "clinic", "road", "park"]
    texts = [
        f"{'those idiots' if bad else 'my friends'} "
        f"{'the Muslim ' * m}{'women ' * w}{' '.join(rng.choice(words, 3))} {n}"
        for n, (bad, m, w) in enumerate(zip(toxic.tolist(), muslim.tolist(), women.tolist(), strict=True))
    ]
    signal = rng.normal(2.6 * toxic - 1.8)
    return pd.DataFrame(
        {
            "id": [f"{n:06}" for n in range(rows)],
            "text": texts,
            "label": toxic.astype(int),
            "muslim": muslim.astype(int),
            "female": women.astype(int),
            "old": expit(signal + 1.6 * muslim + rng.normal(0, 0.5, rows)).round(4),
            "new": expit(signal).round(4),
        }
    )


def audit_of(run="r", **request):
    return resolve(AuditData(Workspace().open(run)), Request(**request))


def read_metrics(folder, name="metrics.csv"):
    table = pd.read_csv(folder / name)
    return table.set_index(["model", "group", "metric"]).sort_index()


class Quiet:
    """A Reporter that keeps what it is told."""

    def __init__(self):
        self.messages = []

    def say(self, message):
        self.messages.append(message)

    def progress(self, stage, done, total):
        self.last = stage, done, total


def moderated(rows=3000, seed=0):
    """A generated export with two categories and two languages, each model with a score for each category.

    Scores are higher in `de`, where most of the group `muslim` is, and the only real bias is in old's `hate`
    score, against `female`.
    """
    rng = np.random.default_rng(seed)
    frame = comments(rows, seed)[["id", "text", "female"]].assign(lang=np.where(rng.random(rows) < 0.4, "de", "en"))
    german = frame["lang"] == "de"
    frame["muslim"] = (rng.random(rows) < np.where(german, 0.6, 0.05)).astype(int)
    for category, share in (("hate", 0.12), ("insult", 0.2)):
        frame[category] = (rng.random(rows) < share).astype(int)
        signal = rng.normal(3 * frame[category] - 2.5) + 1.2 * german
        frame[f"old_{category}"] = expit(
            signal + rng.normal(0, 0.8, rows) + 1.5 * frame["female"] * (category == "hate")
        ).round(2)
        frame[f"new_{category}"] = expit(signal).round(4)
    return frame
