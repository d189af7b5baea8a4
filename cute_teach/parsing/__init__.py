"""Reads what people paste: CuTe's printed forms, C++ declarations, and the same in Python."""

from typing import Any

from ..algebra import CuteError
from .comma import CommaWarning

__all__ = ["CommaWarning", "parse"]


def parse(text: str) -> Any:
    """The value that `text` prints, or the last thing that it declares. No code is run.

    C++ that needs a compiler, such as a header of templates, goes to real CuTe through NVRTC.

    >>> parse("(4,8):(8,1)")
    (_4,_8):(_8,_1)
    >>> parse("int n = 8; auto tile = make_layout(make_shape(Int<4>{}, n));")
    (_4,8):(_1,_4)
    """
    from .reading import by_real_cute, read  # lark loads with the first call, not with the package

    value = read(text, beyond=by_real_cute)[-1].value
    if isinstance(value, CuteError):
        raise value
    return value
