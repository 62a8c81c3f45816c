"""The `hailwire` command."""

import signal
import sys
import sysconfig
from pathlib import Path

from hailwire import _native


def main() -> None:
    # Python's handler would only note Ctrl-C, for code that never runs again.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    script = Path(sys.argv[0]).absolute()
    if script.name == "__main__.py":
        script = Path(sysconfig.get_path("scripts"), "hailwire")
    sys.exit(_native.run_command(script, ["hailwire", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
