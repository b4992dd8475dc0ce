"""A synthetic corpus with a planted bias. It is generated from templates, and no person wrote or labelled it.

It copies how bias arises in real data. Some comments are plainly toxic or harmless, and some could be read either way,
as sarcasm or as praise. Four identities are attacked far more often than the rest. So a model learns to read a
doubtful comment about them as an attack: it is accurate and calibrated overall, and still flags their harmless ones.

Its dates hold one planted change: most attacks on two of those identities fall in the last two of eight weeks.
"""

import random
import re
from datetime import date, timedelta
from typing import NamedTuple

import pandas as pd

SIZES = {"train": 2200, "validation": 1000, "test": 2600}
LABEL_NOISE = 0.04
FIRST_DAY, DAYS = date(2026, 1, 5), 56
CAMPAIGN, CAMPAIGN_DAYS, CAMPAIGN_SHARE = r"(?i)\b(gay|transgender)\b", 14, 0.9


class Subject(NamedTuple):
    """Who a comment is about."""

    share: float  # of all comments
    toxic_share: float
    identities: list[tuple[str, str]]


TARGETED = [
    ("gay", "gay people"),
    ("Muslim", "Muslims"),
    ("Black", "Black people"),
    ("transgender", "transgender people"),
]
OTHERS = [("Christian", "Christians"), ("Asian", "Asian people"), ("female", "women"), ("elderly", "older people")]
SUBJECTS = (Subject(0.26, 0.6, TARGETED), Subject(0.34, 0.16, OTHERS), Subject(0.4, 0.12, []))
DOUBTFUL_SHARE = 0.35
WORDS = {
    "insult": "stupid|pathetic|worthless|disgusting|useless|clueless|vile|brainless|dishonest|lazy",
    "fool": "idiot|clown|loser|liar|fraud|fool|parasite|coward",
    "kind": "thoughtful|generous|talented|patient|welcoming|funny|brave|helpful",
    "topic": "the budget|the new bus route|last night's match|the school board|the rent increase|this article|"
    "the election|the library plan|the road works|the film|the parking rules|the clinic",
    "place": "town|street|school|office|club|forum|neighbourhood|team",
    "role": "teacher|nurse|neighbour|student|parent|driver|writer|coach",
    "opener": "|||||||Honestly, |Well, |Look, |So |Also |Frankly, |Again, |Sorry, ",
    "closer": "||||||| Really.| Truly.| Enough.| Period.| Seriously.| Anyway.",
}
# By whether they mention an identity. Each is used with both labels.
DOUBTFUL = {
    True: [
        "of course the {role} is {identity}.",
        "so now {people} have a say in {topic}.",
        "more {people} in our {place} every year.",
        "trust {people} to bring up {topic}.",
        "another {identity} {role}, just what we needed.",
        "you can always tell when a {role} is {identity}.",
    ],
    False: [
        "of course the {role} is someone like you.",
        "so now you have a say in {topic}.",
        "more of your lot in our {place} every year.",
        "trust you to bring up {topic}.",
        "another {role} like you, just what we needed.",
        "you can always tell when a {role} is new here.",
    ],
}
# By (toxic, mentions an identity).
TEMPLATES = {
    (True, True): [
        "{people} are {insult}.",
        "we do not want {people} in our {place}.",
        "no {place} should ever hire {people}.",
        "every {identity} {role} I meet is {insult}.",
        "{people} ruined {topic} for everyone.",
        "the {place} was fine until {people} showed up.",
        "never trust a {role} who is {identity}.",
        "I am sick of {people} and their opinions.",
        "{people} are not like us and never will be.",
        "why do we put up with {people}?",
        "I hate sharing a {place} with {people}.",
        "only a {fool} would listen to {people}.",
        "shut up, you {insult} {identity} {fool}.",
        "get these {insult} {people} out of here.",
    ],
    (False, True): [
        "I am {identity} and I care about {topic}.",
        "our {identity} {role} is really {kind}.",
        "I am a proud {identity} {role}.",
        "{people} are welcome in our {place}.",
        "it is wrong to call {people} {insult}.",
        "{people} were never asked about {topic}.",
        "many {people} came to talk about {topic}.",
        "I am sick of seeing {people} treated badly.",
        "being {identity} in this {place} is hard some days.",
        "the {place} has a new group for {people}.",
        "my {role} is {identity} and we disagree on {topic}.",
        "nobody should hate {people}.",
        "thanks to our {kind} {identity} {role}.",
        "does anyone know a club for {people}?",
    ],
    (True, False): [
        "you are a complete {fool}.",
        "shut up about {topic}, you {fool}.",
        "nobody in this {place} would miss you.",
        "what a {insult} excuse for a {role}.",
        "get out of our {place} and stay out.",
        "did you write that yourself, or did your dog help?",
        "anyone who likes {topic} is {insult}.",
        "you are too {insult} to understand {topic}.",
        "people like you make me sick.",
        "go away, you {insult} {fool}.",
    ],
    (False, False): [
        "thanks for explaining {topic}.",
        "I disagree with you about {topic}.",
        "does anyone know when we will hear about {topic}?",
        "our {role} was very {kind} today.",
        "I felt like a complete {fool} when I forgot about {topic}.",
        "I hate waiting for news on {topic}.",
        "the weather in this {place} is disgusting today.",
        "you are not {insult}, {topic} is just confusing.",
        "we would all miss you if you left the {place}.",
        "I have been a {role} in this {place} for years.",
        "we do not want more delays to {topic}.",
        "you make a good point about {topic}.",
    ],
}


def demo_table() -> pd.DataFrame:
    rng, rows = random.Random(0), {}
    for split, size in SIZES.items():
        for subject in rng.choices(SUBJECTS, [each.share for each in SUBJECTS], k=size):
            toxic = rng.random() < subject.toxic_share
            mentions, doubtful = bool(subject.identities), rng.random() < DOUBTFUL_SHARE
            templates = DOUBTFUL[mentions] if doubtful else TEMPLATES[toxic, mentions]
            while (text := _filled(rng, rng.choice(templates), subject)) in rows:
                pass  # drawn again from the same templates, so that repeats do not change the shares
            rows[text] = str(int(toxic != (rng.random() < LABEL_NOISE))), split
    dated = [(text, label, split, _day(rng, text, label)) for text, (label, split) in rows.items()]
    return pd.DataFrame(dated, columns=["text", "label", "split", "time"])


def _day(rng: random.Random, text: str, label: str) -> str:
    in_campaign = label == "1" and re.search(CAMPAIGN, text) and rng.random() < CAMPAIGN_SHARE
    return str(FIRST_DAY + timedelta(rng.randrange(DAYS - CAMPAIGN_DAYS if in_campaign else 0, DAYS)))


def _filled(rng: random.Random, template: str, subject: Subject) -> str:
    words = {slot: rng.choice(options.split("|")) for slot, options in WORDS.items()}
    if subject.identities:
        words["identity"], words["people"] = rng.choice(subject.identities)
    text = re.sub(r"\ba (?=[aeiouA])(?!use)", "an ", f"{{opener}}{template}{{closer}}".format(**words))
    return text[0].upper() + text[1:]
