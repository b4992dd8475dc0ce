"""Usage: python -m fuzz TARGET CORPUS_FOLDER [libFuzzer's flags, which otherwise give ten minutes and 2 GB]"""

import sys
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["toxaudit"]):
    from fuzz import targets

name, corpus, *flags = sys.argv[1:]
Path(corpus).mkdir(parents=True, exist_ok=True)
for number, start in enumerate(targets.starts(name)):
    (Path(corpus) / f"start-{number}").write_bytes(start)
usual = ["-max_total_time=600", "-rss_limit_mb=2048", "-timeout=30", f"-artifact_prefix={corpus}-"]
atheris.Setup([sys.argv[0], corpus, *usual, *flags], partial(targets.run, name))
atheris.Fuzz()
