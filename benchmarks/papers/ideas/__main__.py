"""The toxaudit command, able to train the ideas and to run a blend on a test suite."""

from pathlib import Path
from unittest.mock import patch

from benchmarks.papers.ideas.blend import SHARES, BlendScorer
from toxaudit.cli.main import main
from toxaudit.scoring.scorer import Scorer, load_scorer


def load(folder: Path) -> Scorer:
    return BlendScorer.load(folder) if (folder / SHARES).exists() else load_scorer(folder)


with patch("toxaudit.scoring.model_cache.load_scorer", load):
    main()
