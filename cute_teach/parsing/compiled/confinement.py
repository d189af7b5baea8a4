"""Keeps a paste from making the compiler open any file but CUTLASS's own headers."""

import re

from ...cuda.toolchain import find_toolchain

_LIBRARY_INCLUDE = re.compile(
    r"""^ *\# *include *[<"]((?:cute|cutlass)/[\w/]+\.(?:h|hpp))[>"]""", re.M
)
_OPENS_NO_FILE = r"(?:define|undef|if|ifn?def|elif|else|endif|pragma +p\w+_macro)\b"
_OUR_OWN = r'line 1 "p[a-z]+\d+"$'
_OTHER_DIRECTIVE = re.compile(rf"^ *(?:\#(?! *{_OPENS_NO_FILE}|{_OUR_OWN})|%:).*", re.M)
# Each could hide a directive from the pattern above: a comment, a trigraph, a joined line.
_DISGUISE = re.compile(r"/(?=\*)|\?(?=\?)|\\(?= *$)|[^\n -~]", re.M)


def library_includes(text: str) -> str:
    """The text's #includes of CUTLASS. They go before all of it, where no macro can steer them."""
    names = dict.fromkeys(_LIBRARY_INCLUDE.findall(text))
    folder = find_toolchain().includes[0]
    wanted = (name for name in names if (folder / name).is_file())
    return "".join(f"#include <{name}>\n" for name in wanted)


def confined(code: str) -> str:
    """`code` has no comments. Every directive that could name a file is blanked, in its place."""
    code = _DISGUISE.sub("`", code)
    code = re.sub(r"__has_include\w* *\([^)\n]*\)", lambda found: "0".ljust(len(found[0])), code)
    return _OTHER_DIRECTIVE.sub(lambda found: " " * len(found[0]), code)
