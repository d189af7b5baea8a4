"""One line that says what a long call is doing, and goes away when it is done."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 1.5  # seconds before anything shows


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. $CUTE_TEACH_QUIET turns the line off."""
    start, done, finished, line = time.monotonic(), 0.0, threading.Event(), ""
    in_notebook = "ipykernel" in sys.modules
    stream = sys.stdout if in_notebook else sys.stderr  # Lab would leave stderr's pink bar behind

    def advance(fraction: float) -> None:
        nonlocal done
        done = fraction

    def keep_showing() -> None:
        nonlocal line
        while not finished.wait(0.5 if line else PATIENCE):
            line = f"{doing}: {time.monotonic() - start:.0f} s" + f", {done:.0%}" * (done > 0)
            print(f"\r{line}", end="", file=stream, flush=True)

    shower = threading.Thread(target=keep_showing, daemon=True)
    if (in_notebook or stream.isatty()) and not os.environ.get("CUTE_TEACH_QUIET"):
        shower.start()
    try:
        yield advance
    finally:
        finished.set()
        if shower.is_alive():
            shower.join()
        if line:
            print("\r" + " " * len(line), end="\r", file=stream, flush=True)
