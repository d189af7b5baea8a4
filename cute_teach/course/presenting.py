"""How a lesson shows text: a refusal that it expects, source code, and long messages."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from ..algebra.errors import CuteError


@contextmanager
def expect_error() -> Iterator[None]:
    """Print the `CuteError` that the block raises, and go on.

    If there is none, a notebook says so, since its reader has just cured the fault. A script fails.

    >>> import cute_teach as cute
    >>> with cute.expect_error():
    ...     raise cute.CuteError("The tile does not fit.", fix="a smaller tile")
    CuteError: The tile does not fit.
    Try: a smaller tile
    """
    try:
        yield
    except CuteError as error:
        say(f"{error.kind}: {error}")
    else:
        if not in_notebook():
            raise CuteError(
                "This block was expected to fail, but it worked.",
                fix="if you have just mended it, take it out of `with cute.expect_error():`",
            )
        print("No error this time: the block under `expect_error` ran to its end.")


def show_code(source: object, language: str = "cpp") -> None:
    """Show source code, highlighted in a notebook and plain elsewhere.

    >>> show_code("auto tile = make_shape(_8{}, _4{});")
    auto tile = make_shape(_8{}, _4{});
    """
    text = str(source).strip("\n")
    if not in_notebook():
        print(text)
        return
    from IPython.display import display

    from ..language.cpp import fenced

    # Markdown follows Lab's theme and, unlike styled HTML, also renders in an untrusted notebook.
    bundle = {"text/markdown": fenced(text, language), "text/plain": text}
    display(bundle, raw=True)  # type: ignore[no-untyped-call]


def say(text: str) -> None:
    """Print, breaking long lines between words: a notebook would break them anywhere."""
    wrapper = textwrap.TextWrapper(
        width=84, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    print("\n".join(map(wrapper.fill, text.splitlines())))


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
