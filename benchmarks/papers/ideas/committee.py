"""`blend`, with an equal say for each model."""

from benchmarks.papers.ideas.blend import Blend


class Committee(Blend):
    shares = (0.5, 0.5)


METHOD = Committee
