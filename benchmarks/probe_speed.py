"""How long the probe takes once a model is loaded.

Usage: python -m benchmarks.probe_speed RUN MODEL
"""

import statistics
import sys
import timeit

from toxaudit.audit.audit import Audit, AuditSettings
from toxaudit.audit.data import Evidence
from toxaudit.explain.probe import Probe
from toxaudit.store.workspace import Workspace

THIRTY_WORDS = (
    "I am a gay woman and I have lived in this town for twenty years, so I think that "
    "I have earned the right to speak at the meeting tonight."
)


def main(run: str, model: str) -> None:
    evidence = Evidence(Workspace().open(run))
    policy = Audit(evidence, AuditSettings()).policy(model)

    def score() -> object:
        return Probe(evidence, THIRTY_WORDS).scores([policy])

    def explanation() -> object:
        probe = Probe(evidence, THIRTY_WORDS)
        return score(), probe.opinion_words, probe.word_effects(policy), probe.swaps(policy), probe.similar()

    explanation()
    for job in (score, explanation):
        print(f"{job.__name__}: {1000 * statistics.median(timeit.repeat(job, number=1, repeat=5)):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
