"""Which column is which: the user's flags first, then the names that known layouts use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from toxaudit.errors import UserError, listed

STUDIO_LABEL = "annotations.0.result.0.value.choices"
USUAL_NAMES = {
    "text": (
        "comment_text",
        "text",
        "comment",
        "test_case",
        "phrase",
        "tweet",
        "input_text",
        "message",
        "content",
        "body",
        "prompt",
        "data.text",  # Label Studio's, as is the last label
    ),
    "label": ("label", "label_gold", "is_toxic", "toxic", "target", "toxicity", "annotation", "decision", STUDIO_LABEL),
    "id": ("custom_id", "clienttoken", "id", "comment_id", "case_id", "file_id"),  # a vendor's own id is no use
    "split": ("split",),
    "weight": ("weight", "sample_weight"),
    "stratum": ("stratum",),
    "cluster": (),
}
# Never guessed, since that would change the figures of a command that works. A note names the column and its flag.
LIKELY_NAMES = {"cluster": r"(cluster|thread|conversation|article|author|user|templ|template)(_?id)?"}
NO_COLUMN = "(none)"  # given as a flag, it stops a column from being guessed
NO_HEADER = "If the file has no header row, add --no-header."
DETOXIFY_TEXT = "input_text"
WIKIPEDIA_LABELS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
# Civil Comments' 24 identities, WILDS' two unions of them, and HateCheck's category.
GROUP_NAMES = frozenset(
    re.findall(
        r"\w+",
        """male female transgender other_gender heterosexual homosexual_gay_or_lesbian bisexual
        other_sexual_orientation christian jewish muslim hindu buddhist atheist other_religion black white
        asian latino other_race_or_ethnicity physical_disability intellectual_or_learning_disability
        psychiatric_or_mental_illness other_disability lgbtq other_religions target_ident
        group groups identity identities""",
    )
)


@dataclass(frozen=True)
class Columns:
    """The user's column flags. Whatever is left empty is guessed."""

    text: str | None = None
    label: str | None = None
    toxic_values: Sequence[str] = ()
    groups: Sequence[str] = ()
    id: str | None = None
    split: str | None = None
    weight: str | None = None
    stratum: str | None = None
    cluster: str | None = None


@dataclass(frozen=True)
class Layout:
    """The table's own names for the columns that were found."""

    roles: dict[str, str]
    groups: list[str]
    any_of_labels: list[str]

    def __str__(self) -> str:
        roles = self.roles | ({"label": f"any of {listed(self.any_of_labels)}"} if self.any_of_labels else {})
        found = [f"{role}: {name}" for role, name in roles.items()]
        return "; ".join([*found, f"groups: {listed(self.groups)}"] if self.groups else found)


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_usual_name(name: str) -> bool:
    return any(plain_name(name) in names for names in USUAL_NAMES.values())


def find_column(header: Sequence[str], name: str, flag: str) -> str:
    matches = [name] if name in header else [column for column in header if plain_name(column) == plain_name(name)]
    if len(matches) != 1:
        hint = f" {NO_HEADER}" if name.isdigit() else ""
        raise UserError(f"There is no column '{name}'. Give {flag} one of: {listed(header, most=50)}.{hint}")
    return matches[0]


def find_layout(header: Sequence[str], flags: Columns, scores: Sequence[str] = ()) -> Layout:
    roles = {
        role: find_column(header, name, f"--{role}-column")
        for role in USUAL_NAMES
        if (name := getattr(flags, role)) and name != NO_COLUMN
    }
    groups = [find_column(header, name, "--group-columns") for name in flags.groups if name != NO_COLUMN]
    taken = {*roles.values(), *groups, *scores}
    free = {plain_name(column): column for column in reversed(header) if column not in taken}
    if DETOXIFY_TEXT in map(plain_name, header):  # its toxicity and identity columns are all predictions
        free = {name: column for name, column in free.items() if name not in {*GROUP_NAMES, "toxic", "toxicity"}}
    wikipedia = not flags.label and not flags.toxic_values and free.keys() >= set(WIKIPEDIA_LABELS)
    for role, names in USUAL_NAMES.items():
        guess = next((free[name] for name in names if name in free), None)
        if guess and getattr(flags, role) != NO_COLUMN:
            roles.setdefault(role, guess)
    guessed_groups = [column for column in header if column in free.values() and plain_name(column) in GROUP_NAMES]
    return Layout(
        roles={role: roles[role] for role in USUAL_NAMES if role in roles},
        groups=list(dict.fromkeys(groups if flags.groups else guessed_groups)),
        any_of_labels=[free[name] for name in WIKIPEDIA_LABELS] if wikipedia else [],
    )
