import re

import numpy as np

from toxaudit.cli import console


def test_the_time_left_is_steady_when_some_batches_are_far_slower_than_others(monkeypatch, capsys):
    ends = np.tile([1] * 30 + [10] * 3, 15).cumsum()
    clock = [0]
    for name in ("rich.console.monotonic", "toxaudit.cli.console.time.monotonic"):
        monkeypatch.setattr(name, lambda: clock[0])
    with console.Terminal() as terminal:
        for done, end in enumerate(ends, 1):
            clock[0] = int(end)
            terminal.progress("training", done, len(ends))
    lines = np.array(re.findall(r"(\d+) of \d+, about (\d+) s left", capsys.readouterr().out), int)
    done, said = lines[(lines[:, 0] > 100) & (lines[:, 0] < 400)].T
    assert len(said) > 10
    np.testing.assert_allclose(said, ends[-1] - ends[done - 1], rtol=0.25)
