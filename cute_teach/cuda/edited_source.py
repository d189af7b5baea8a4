"""Pasted or edited C++, without what a browser or a forum added. Lines keep their numbers."""

import re

from ..algebra.errors import CuteError
from ..algebra.pasted_noise import COLOUR, LOOKALIKES

_NOISE = re.compile(rf"(?m)^[\ufeff ]*```.*|[\ufeff\u200b]|{COLOUR.pattern}")
# Comments and strings are the learner's own words, and stay as they are.
_WORDS_OR_ODD = re.compile(
    r"""(?P<words> //.* | /\*[\s\S]*?\*/ | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)' )
    | [\u201c\u201d] (?P<curly> [^\u201c\u201d\n]* ) [\u201c\u201d]
    | [^\x00-\x7f]""",
    re.VERBOSE,
)
_NO_TEXT = re.compile("[\0\ud800-\udfff]")


def clean_source(source: object) -> str:
    if not (isinstance(source, str) and source.strip()):
        raise CuteError(f"source is the text of a C++ file, not {source!r:.60}.")
    if found := _NO_TEXT.search(source):
        line = source.count("\n", 0, found.start()) + 1
        raise CuteError(f"Line {line} of the source holds {found[0]!r}, which is not text.")

    def plain(found: re.Match[str]) -> str:
        if found["curly"] is not None:
            return f'"{found["curly"]}"'
        return found["words"] or (" " if found[0].isspace() else found[0].translate(LOOKALIKES))

    return _WORDS_OR_ODD.sub(plain, _NOISE.sub("", re.sub("\r\n?", "\n", source)))
