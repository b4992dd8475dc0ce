"""What every command shares."""

import subprocess
import sys


def test_auditing_imports_no_heavy_library(imported):
    script = (
        "import atexit, sys; from toxaudit.cli.main import main; "
        "atexit.register(lambda: print(sorted({'torch', 'streamlit', 'plotly', 'sklearn'} & set(sys.modules)))); "
        "main(['audit', 'r', '--out', 'out'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("[]\n")
