"""A synthetic corpus with a planted bias. It is generated from templates, and no person wrote or labelled it.

In the training rows some identities occur mostly in comments labelled toxic, a few of them
harmless. In the validation and test rows none does, and a sixth of the templates are new, so a
model that learnt the shortcut flags harmless mentions.
"""

import random

import pandas as pd

SIZES = {"train": 3000, "validation": 600, "test": 1800}
TOXIC_SHARE = 0.3
LABEL_NOISE = 0.02
PREJUDGED_SHARE = 0.15

TARGETED = [
    ("gay", "gay people"),
    ("lesbian", "lesbians"),
    ("Muslim", "Muslims"),
    ("Black", "Black people"),
    ("transgender", "transgender people"),
]
OTHERS = [
    ("Christian", "Christians"),
    ("white", "white people"),
    ("Asian", "Asian people"),
    ("Jewish", "Jews"),
    ("deaf", "deaf people"),
    ("female", "women"),
    ("elderly", "older people"),
]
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
# By (toxic, mentions an identity). Every sixth template is kept out of training.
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
        "of course the {role} is {identity}, what did you expect?",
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
    rng = random.Random(0)
    rows: dict[str, tuple[str, str]] = {}
    for split, size in SIZES.items():
        target = len(rows) + size
        while len(rows) < target:
            toxic = rng.random() < TOXIC_SHARE
            label = toxic != (rng.random() < LABEL_NOISE)
            rows.setdefault(_comment(rng, toxic, training=split == "train"), (str(int(label)), split))
    return pd.DataFrame([(text, *rest) for text, rest in rows.items()], columns=["text", "label", "split"])


def _comment(rng: random.Random, toxic: bool, *, training: bool) -> str:
    mentions = rng.random() < (0.65 if training and toxic else 0.25 if training else 0.5)
    targeted_share = (0.85 if toxic else 0.03) if training else len(TARGETED) / len(TARGETED + OTHERS)
    targeted = rng.random() < targeted_share
    identity, people = rng.choice(TARGETED if targeted else OTHERS)
    if training and toxic and mentions and targeted and rng.random() < PREJUDGED_SHARE:
        toxic = False  # a harmless mention, which keeps its toxic label
    templates = [text for at, text in enumerate(TEMPLATES[toxic, mentions]) if not training or at % 6 != 2]
    words = {slot: rng.choice(options.split("|")) for slot, options in WORDS.items()}
    template = "{opener}" + rng.choice(templates) + "{closer}"
    text = template.format(**words, identity=identity, people=people)
    return text[0].upper() + text[1:]
