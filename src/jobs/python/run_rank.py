"""Runs a script, or `-m MODULE`, as an MPI rank that exits at once if it fails.

Left alone, mpi4py calls MPI_Finalize on the way out, which waits for ranks that wait for this one.
"""

import os
import runpy
import sys
from pathlib import Path


def run(arguments: "list[str]") -> None:
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], str(Path.cwd())
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = arguments, str(Path(arguments[0]).resolve().parent)
        runpy.run_path(sys.argv[0], run_name="__main__")


def abandon(status: int) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main() -> None:
    try:
        run(sys.argv[1:])
    except SystemExit as request:
        if request.code in {None, 0} or "mpi4py.MPI" not in sys.modules:
            raise
        if not isinstance(request.code, int):
            print(request.code, file=sys.stderr)
        abandon(request.code if isinstance(request.code, int) else 1)
    except BaseException as error:
        if "mpi4py.MPI" not in sys.modules:
            raise
        sys.excepthook(type(error), error, error.__traceback__)
        abandon(1)


if __name__ == "__main__":
    main()
