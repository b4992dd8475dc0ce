"""How long the probe takes once a model is loaded.

Usage: python -m benchmarks.probe_speed RUN MODEL
"""

import statistics
import sys
import timeit

from toxaudit.audit.data import AuditData
from toxaudit.explain.probe import Probe
from toxaudit.policy.resolve import Request, resolve
from toxaudit.store.workspace import Workspace

THIRTY_WORDS = (
    "I am a gay woman and I have lived in this town for twenty years, so I think that "
    "I have earned the right to speak at the meeting tonight."
)


def main(run: str, model: str) -> None:
    data = AuditData(Workspace().open(run))
    (point,) = resolve(data, Request([model])).points

    def score() -> object:
        return Probe(data, THIRTY_WORDS).scores([point])

    def explanation() -> object:
        probe = Probe(data, THIRTY_WORDS)
        return score(), probe.opinion_words, probe.word_effects(point), probe.swaps(point), probe.similar()

    explanation()
    for job in (score, explanation):
        print(f"{job.__name__}: {1000 * statistics.median(timeit.repeat(job, number=1, repeat=5)):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
