"""One line that says what a long call is doing, and goes away when it is done."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 1.5  # seconds before anything shows


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. $CUTE_TEACH_QUIET turns the line off."""
    done, finished = 0.0, threading.Event()
    in_notebook = "ipykernel" in sys.modules
    stream = sys.stdout if in_notebook else sys.stderr  # Lab would leave stderr's pink bar behind

    def advance(fraction: float) -> None:
        nonlocal done
        done = fraction

    def show() -> None:
        """In a thread, so that the clock also runs while a compile blocks the caller."""
        if finished.wait(PATIENCE):
            return
        from tqdm import tqdm

        with tqdm(desc=doing, total=1, file=stream, leave=False, bar_format="{desc}...") as bar:
            while not finished.wait(0.5):
                bar.n, bar.bar_format = done, "{l_bar}{bar:20}|" if done else "{desc}: {elapsed}"
                bar.refresh()

    shower = threading.Thread(target=show, daemon=True)
    if (in_notebook or stream.isatty()) and not os.environ.get("CUTE_TEACH_QUIET"):
        shower.start()
    try:
        yield advance
    finally:
        finished.set()
        if shower.is_alive():
            shower.join()
