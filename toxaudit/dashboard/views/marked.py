"""A comment with each word's effect, its identity terms and its opinion words marked. No mark rests on colour alone."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise

from toxaudit.explain.probe import Probe

Span = tuple[int, int]
NOTICEABLE = 0.01  # of the score
MOST_CHARACTERS = 20_000
LEGEND = (
    '<p class="tx-quiet"><span class="tx-raises" style="--strength: 0.35">▲ raises the score</span>, and '
    '<span class="tx-lowers" style="--strength: 0.35">▼ lowers it</span>, by that much. '
    '<mark class="tx-identity">A box</mark> is an identity term, with its group. '
    '<span class="tx-opinion">A wavy line</span> is an opinion word.</p>'
)


def marked(probe: Probe, words: Sequence[Span], effects: Sequence[float]) -> str:
    text = probe.text[:MOST_CHARACTERS]
    identities, opinions = probe.lexicon.spans(text), [span for span in probe.opinion_spans if span[1] <= len(text)]
    felt = {span: effect for span, effect in zip(words, effects, strict=True) if abs(effect) >= NOTICEABLE}
    strongest = max([0.2, *map(abs, felt.values())])  # so that a faint effect stays pale
    edges = sorted({0, len(text), *(min(edge, len(text)) for span in (*felt, *identities, *opinions) for edge in span)})
    parts = []
    for start, end in pairwise(edges):
        part = escape(text[start:end])
        if _around(opinions, start):
            part = f'<span class="tx-opinion">{part}</span>'
        if identity := _around(identities, start):
            groups = _groups(probe, identity) if end == identity[1] else ""
            part = f'<mark class="tx-identity">{part}{groups}</mark>'
        if word := _around(list(felt), start):
            part = _coloured(part, felt[word], strongest, with_figure=end == word[1])
        parts.append(part)
    return f'<p class="tx-comment tx-words" dir="auto" tabindex="0">{"".join(parts)}</p>'


def _around(spans: Sequence[Span], place: int) -> Span | None:
    return next((span for span in spans if span[0] <= place < span[1]), None)


def _groups(probe: Probe, span: Span) -> str:
    names = dict.fromkeys(name for each in probe.mentions if span[0] <= each.start < span[1] for name in each.groups)
    return f' <small class="tx-effect">[{escape(", ".join(names))}]</small>'


def _coloured(part: str, effect: float, strongest: float, *, with_figure: bool) -> str:
    kind, arrow = ("raises", "▲") if effect > 0 else ("lowers", "▼")
    if with_figure:
        part += f'<sup class="tx-effect">{arrow}{abs(effect):.2f}</sup>'
    return f'<span class="tx-{kind}" style="--strength: {0.1 + 0.4 * abs(effect) / strongest:.2f}">{part}</span>'
