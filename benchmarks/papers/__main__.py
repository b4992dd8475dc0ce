"""Run the studies of docs/results.md, and write their tables and charts into it.

Usage: python -m benchmarks.papers DATA_FOLDER HOME [STUDY ...]

Models are cached in HOME, so a study that was stopped goes on from there.
"""

import sys
from pathlib import Path

from benchmarks.papers import beat, reproduce
from benchmarks.papers.lab import Lab
from benchmarks.papers.page import publish

STUDIES = {
    "reweighting": reproduce.reweighting,
    "subjectivity": reproduce.subjectivity,
    "encoders": reproduce.encoders,
    "civil": reproduce.civil,
    "lexicons": reproduce.lexicons,
    "by-post": reproduce.by_post,
    "ideas": beat.ideas,
    "finalist": beat.finalist,
    "transfer": beat.transfer,
}


def main(data: str, home: str, *chosen: str) -> None:
    for study in [STUDIES[name] for name in chosen or STUDIES]:
        for name, result in study(Lab(Path(data), Path(home))):
            publish(name, result)
            print(f"Wrote {name}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
