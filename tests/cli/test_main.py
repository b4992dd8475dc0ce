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


def test_help_imports_no_command():
    script = (
        "import atexit, sys; from toxaudit.cli.main import main; "
        "atexit.register(lambda: print(sorted({'numpy', 'pandas', 'scipy'} & set(sys.modules)))); main(['--help'])"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Should we switch?" in said and said.endswith("[]\n")
