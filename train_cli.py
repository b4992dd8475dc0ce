"""`python train_cli.py ARGS` is `toxaudit train ARGS`."""

import sys

from toxaudit.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
