"""The guide's commands run as they are written."""

import re
import shlex

from tests.helpers import ROOT, moderated
from tests.labelling.test_raters import RATERS, rated


def test_every_command(cli):
    moderated(1500).to_csv("export.csv", index=False)
    ratings = rated(100).melt(["id", "text", "old"], RATERS, "rater", "said").dropna()
    ratings.to_csv("ratings.csv", index=False)
    guide = (ROOT / "docs/moderation.md").read_text(encoding="utf-8").replace("\\\n", "")
    commands = re.findall(r"^toxaudit (\w+ .*--.*)$", guide, re.MULTILINE)
    assert len(commands) == 11
    for command in commands:
        cli(*shlex.split(command))
