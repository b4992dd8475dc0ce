"""Who each comment mentions, from annotation columns or from identity terms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from toxaudit.data import limits, parse
from toxaudit.errors import UserError
from toxaudit.files import digest
from toxaudit.text.terms import Lexicon

RESERVED_NAMES = ("(all)", "(worst)", "(each)")


@dataclass(frozen=True)
class Groups:
    """A yes, no or unknown for each row and group. Groups without terms come from annotations."""

    members: pd.DataFrame
    terms: dict[str, list[str]] = field(default_factory=dict)
    authors: frozenset[str] = frozenset()  # the groups that say who wrote a comment, and not who it mentions

    def __post_init__(self) -> None:
        for name in self.members.columns.intersection(list(RESERVED_NAMES)):
            raise UserError(f"A group cannot be named '{name}', which the audit uses itself. Rename it.")
        limits.check(self.members.shape[1], limits.GROUPS, "The list of groups", "groups")

    @property
    def names(self) -> list[str]:
        return list(self.members.columns)

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """For the audit, where unknown counts as background."""
        return {name: self.members[name].to_numpy(bool, na_value=False) for name in self.names}

    @property
    def key(self) -> str:
        return digest(self.names, self.members.to_numpy("int8", na_value=-1).tobytes())

    def source(self, name: str) -> str:
        if name in self.authors:
            return "authors' records"
        return "identity terms" if name in self.terms else "annotations"

    def without(self, name: str) -> "Groups":
        terms = {key: each for key, each in self.terms.items() if key != name}
        return Groups(self.members.drop(columns=name), terms, self.authors - {name})

    def with_authors(self, authors: "Groups") -> "Groups":
        """One that has the name of a group of mentions is renamed."""
        if not authors.names:
            return self
        members = authors.members.rename(columns=lambda name: f"{name} (author)" if name in self.names else name)
        return Groups(pd.concat([self.members, members], axis=1), self.terms, self.authors | set(members.columns))

    def plus(self, other: "Groups") -> "Groups":
        """Both sets. `other` updates a group of the same name and source; terms never replace annotations."""
        columns, terms = {str(name): column for name, column in self.members.items()}, dict(self.terms)
        for name in other.names:
            clashes = name in columns and (name in terms) != (name in other.terms)
            new_name = f"{name} ({'terms' if name in other.terms else 'annotated'})" if clashes else name
            columns[new_name] = other.members[name]
            if name in other.terms:
                terms[new_name] = other.terms[name]
        return Groups(pd.DataFrame(columns, index=self.members.index), terms, self.authors | other.authors)


def annotated_groups(table: pd.DataFrame, columns: Sequence[str]) -> Groups:
    parts = {column: parse.groups(table[column]) for column in columns}
    uses = Counter(name for part in parts.values() for name in part)
    members = {
        f"{column}: {name}" if uses[name] > 1 and name != column else name: part[name]
        for column, part in parts.items()
        for name in part
    }
    return Groups(pd.DataFrame(members, index=table.index).reset_index(drop=True))


def term_groups(texts: pd.Series, lexicon: Lexicon, *, keep_unmentioned: bool = True) -> Groups:
    limits.check(len(lexicon.groups), limits.GROUPS, "The list of terms", "groups")
    members = pd.DataFrame(lexicon.membership(texts), columns=list(lexicon.groups))
    if not keep_unmentioned:
        members = members.loc[:, members.any()]
    return Groups(members.astype("boolean"), {name: lexicon.groups[name] for name in members.columns})
