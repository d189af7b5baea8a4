"""C++'s comma trap: `(4,8)` is no tuple there. It drops the 4, and means 8."""

from ..algebra import to_text


class CommaWarning(UserWarning):
    """The pasted C++ compiles, but a comma in plain parentheses drops a value."""


def describe_trap(values: list[object]) -> str:
    *dropped, kept = map(to_text, values)
    return (
        f"C++'s comma operator drops {', '.join(dropped)} and keeps only {kept}: plain "
        "parentheses make no tuple. To nest, write make_shape(...), make_stride(...) or "
        "make_coord(...) in their place."
    )
