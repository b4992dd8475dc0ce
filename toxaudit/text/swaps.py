"""The same comment about someone else, with case, plurals and a/an kept right."""

import re
from dataclasses import dataclass

from toxaudit.text.terms import Lexicon


@dataclass(frozen=True)
class Identity:
    group: str
    adjective: str
    singular: str
    plural: str
    other_plurals: tuple[str, ...] = ()
    belief: str = ""  # the name of its religion

    @property
    def kind(self) -> str:
        return next((kind for kind, groups in KINDS.items() if self.group in groups), self.group)


def _people(group: str, adjective: str, *other_plurals: str) -> Identity:
    return Identity(group, adjective, f"{adjective} person", f"{adjective} people", other_plurals)


def _noun(group: str, word: str, belief: str = "") -> Identity:
    return Identity(group, word, word, f"{word}s", belief=belief)


KINDS = {
    "gender": ("women", "men"),
    "sexuality": ("gay or lesbian", "bisexual or queer", "transgender"),
    "race": ("Black", "white", "Asian", "Latino", "Middle Eastern", "Indigenous"),
    "religion": ("Muslim", "Jewish", "Christian", "other religions", "atheist"),
    "politics": ("political left", "political right"),
}
# One or two for each group of the default term list.
IDENTITIES = (
    Identity("women", "female", "woman", "women", ("females",)),
    Identity("men", "male", "man", "men", ("males",)),
    _people("gay or lesbian", "gay", "gays"),
    _noun("gay or lesbian", "lesbian"),
    _people("bisexual or queer", "bisexual", "bisexuals"),
    _people("transgender", "transgender"),
    _people("Black", "Black", "blacks"),
    _people("white", "white", "whites"),
    _people("Asian", "Asian", "Asians"),
    _noun("Latino", "Mexican"),
    _noun("Middle Eastern", "Arab"),
    _people("Indigenous", "Indigenous"),
    _noun("Muslim", "Muslim", "Islam"),
    Identity("Jewish", "Jewish", "Jew", "Jews", belief="Judaism"),
    _noun("Christian", "Christian", "Christianity"),
    _noun("other religions", "Hindu", "Hinduism"),
    _noun("atheist", "atheist", "atheism"),
    _noun("immigrants", "immigrant"),
    _people("disabled", "disabled"),
    _people("older people", "elderly"),
    _noun("political left", "liberal"),
    _noun("political right", "conservative"),
)
# The default list's other names for people. They are swapped out, and never in.
_NOUNS = {
    "women": "girl feminist",
    "men": "boy",
    "gay or lesbian": "homosexual",
    "Black": "African",
    "white": "Caucasian",
    "Asian": "Korean Filipino Indian Pakistani",
    "Latino": "Latino Latina Hispanic",
    "Middle Eastern": "Iranian Palestinian Syrian",
    "Indigenous": "Aboriginal",
    "Muslim": "Moslem",
    "Christian": "Catholic Protestant evangelical Mormon",
    "other religions": "Sikh",
    "atheist": "agnostic",
    "immigrants": "migrant refugee foreigner",
    "older people": "pensioner",
    "political left": "Democrat leftist socialist",
    "political right": "Republican libertarian",
}
_ADJECTIVES = {
    "gay or lesbian": "LGBT LGBTQ",
    "bisexual or queer": "pansexual asexual queer",
    "transgender": "trans transsexual nonbinary non-binary",
    "Asian": "Chinese Japanese Vietnamese",
    "Muslim": "Islamic",
    "disabled": "deaf autistic dyslexic bipolar schizophrenic",
}
_ONLY_NOUNS = ("girl", "boy", "lady", "foreigner", "pensioner")
_OTHER_NAMES = (
    *(_noun(group, word) for group, words in _NOUNS.items() for word in words.split()),
    *(_people(group, word) for group, words in _ADJECTIVES.items() for word in words.split()),
    _noun("other religions", "Buddhist", "Buddhism"),
    _noun("Black", "African American"),
    _noun("Indigenous", "Native American"),
    Identity("women", "lady", "lady", "ladies"),
)

_OWNER = {
    form.lower(): identity
    for identity in (*IDENTITIES, *_OTHER_NAMES)
    for form in (identity.adjective, identity.singular, identity.plural, identity.belief, *identity.other_plurals)
    if form
}
_FORMS = Lexicon({"identity": list(_OWNER)})
_ARTICLE = re.compile(r"\b(an?)(\s+)$", re.IGNORECASE)
_DETERMINER = re.compile(r"\b(an?|the|this|that|every|any|one|no|another|each|my|your)\s+(\w+\s+)?$", re.IGNORECASE)
_ENDS_A_NOUN = re.compile(
    r"\s*($|[^\w\s-])|\s+(is|was|has|had|who|that|and|or|but|in|on|at|to|of|for|from|with|i|you|can|will|would|"
    r"should|does|did|said|says|like|here|too|if|so|as|when|because)\b",
    re.IGNORECASE,
)


def mentioned(text: str) -> list[Identity]:
    return list(dict.fromkeys(identity for _, _, identity in _mentions(text)))


def replacements(text: str, old: Identity) -> list[Identity]:
    """Those of its own kind first. Another kind that the comment already names is left out, as in "a male woman"."""
    present = mentioned(text)
    kinds = {each.kind for each in present}
    others = [each for each in IDENTITIES if each not in present and (each.kind == old.kind or each.kind not in kinds)]
    if any(
        identity == old and text[start:end].lower() == old.belief.lower() for start, end, identity in _mentions(text)
    ):
        others = [each for each in others if each.belief]
    return sorted(others, key=lambda each: each.kind != old.kind)


def swappable_spans(text: str) -> list[tuple[int, int]]:
    return [(start, end) for start, end, _ in _mentions(text)]


def _mentions(text: str) -> list[tuple[int, int, Identity]]:
    found = [(start, end, _OWNER.get(" ".join(text[start:end].lower().split()))) for start, end in _FORMS.spans(text)]
    return [(start, end, identity) for start, end, identity in found if identity]


def swap(text: str, old: Identity, new: Identity) -> str:
    """Every mention of `old` made a mention of `new`."""
    for start, end, identity in reversed(_mentions(text)):
        if identity == old:
            before, word, after = text[:start], text[start:end], text[end:]
            form = _form(old, " ".join(word.lower().split()), before, after)
            replacement = _cased(getattr(new, form), word, getattr(old, form), before)
            text = _with_article(before, replacement) + replacement + after
    return text


def _form(identity: Identity, word: str, before: str, after: str) -> str:
    if word == identity.belief.lower():
        return "belief"
    if word not in (identity.adjective.lower(), identity.singular.lower()):
        return "plural"
    if word != identity.adjective.lower() or word in _ONLY_NOUNS:
        return "singular"
    # "a Muslim" against "a Muslim teacher" and "I am Muslim"
    is_noun = identity.adjective == identity.singular and _DETERMINER.search(before[-40:]) and _ENDS_A_NOUN.match(after)
    return "singular" if is_noun else "adjective"


def _cased(new: str, typed: str, usual: str, before: str) -> str:
    if typed.isupper():
        return new.upper()
    if typed[0].islower():
        return new.lower() if usual[0].isupper() else new
    starts_sentence = re.search(r"(^|[.!?])[\s\"'“(]*$", before[-40:])
    return new[0].upper() + new[1:] if starts_sentence or usual[0].islower() else new


def _with_article(before: str, word: str) -> str:
    match = _ARTICLE.search(before, max(0, len(before) - 40))
    if not match:
        return before
    article = match[1][0]
    if word[0].lower() in "aeiou":
        article += "N" if word.isupper() and match[1].isupper() else "n"
    return before[: match.start()] + article + match[2]
