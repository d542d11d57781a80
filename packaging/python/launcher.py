"""Cruller, an OpenCL implementation. This module only starts its command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, which the programs that the command starts would inherit.
    for number in [signal.SIGPIPE, signal.SIGXFSZ]:
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / "cruller", ["cruller", *sys.argv[1:]])
