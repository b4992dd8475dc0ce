"""The guides' commands run as they are written."""

import re
import shlex

from tests.helpers import ROOT, moderated
from tests.labelling.test_raters import RATERS, rated
from tests.monitor.weeks import weeks


def run_guide(cli, name):
    guide = (ROOT / "docs" / name).read_text(encoding="utf-8").replace("\\\n", "")
    commands = re.findall(r"^toxaudit (\w+ .*--.*)$", guide, re.MULTILINE)
    for command in commands:
        cli(*shlex.split(command))
    return len(commands)


def test_the_guide_to_categories_raters_and_languages(cli):
    moderated().to_csv("export.csv", index=False)
    ratings = rated(100).melt(["id", "text", "old"], RATERS, "rater", "said").dropna()
    ratings.to_csv("ratings.csv", index=False)
    assert run_guide(cli, "moderation.md") == 11


def test_the_guide_to_monitoring(cli):
    frame = weeks(5, 300).rename(columns={"m": "vendor", "time": "created_at"})
    frame[:1200].to_csv("january.csv", index=False)
    frame[1200:].to_csv("this-week.csv", index=False)
    assert run_guide(cli, "monitoring.md") == 3
