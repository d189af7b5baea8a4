"""One form for what CuTe, a record and the model each make of a case, and how they may differ."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import cute_teach as cute
from cute_teach.algebra.tuples import as_int_tuple, leaves

MOST_LISTED = 256
DESCRIPTOR = "shape", "strides", "box", "swizzle"


@dataclass(frozen=True)
class Answer:
    text: str | None = None  # what is printed; for a tensor, its layout
    listing: list[int] | None = None  # offsets, the leaves of coordinates, or a TMA descriptor
    refusal: str | None = None  # the static_assert's text, which may be empty, or our message
    unsound: bool = False


def recorded(case: dict[str, Any]) -> Answer:
    listing = case.get("offsets", case.get("coords"))
    if "descriptor" in case:
        listing = [case["descriptor"][field] for field in DESCRIPTOR]
    return Answer(
        text=case.get("prints", case.get("layout")),
        listing=None if listing is None else leaves(as_int_tuple(listing, "a listing")),
        refusal=case.get("rejects"),
    )


def modelled(python: str) -> Answer:
    """Where the model says that CuTe goes wrong, go on with the wrong value, as CuTe does."""
    caught: list[cute.UnsoundError] = []
    answer = _answer(lambda: _evaluate(ast.parse(python, mode="eval").body, caught))
    return replace(answer, unsound=bool(caught))


def parsed(cpp: str) -> Answer:
    return _answer(lambda: cute.parse(cpp))


def _answer(compute: Callable[[], Any]) -> Answer:
    try:
        value = compute()
        text = cute.to_text(value.layout if isinstance(value, cute.Tensor) else value)
        return Answer(text, _listing(value))
    except cute.CuteError as error:
        return Answer(refusal=str(error))
    except Exception as error:
        return Answer(text=f"a fault in the package: {error!r}")


def difference(real: Answer, other: Answer) -> str:
    """How `other` departs from the compiler's answer, or nothing if they agree."""
    if real.refusal is not None:
        if other.refusal is None:
            return f"CuTe refuses ({real.refusal!r}), and this gives {other.text}"
        if real.refusal not in other.refusal:
            return f"CuTe says {real.refusal!r}, and this says {other.refusal!r}"
    elif other.refusal is not None:
        return f"CuTe prints {real.text}, and this refuses: {other.refusal}"
    elif other.text not in (None, real.text):
        return f"CuTe prints {real.text}, and this prints {other.text}"
    elif None not in (real.listing, other.listing) and real.listing != other.listing:
        return f"CuTe lists {real.listing}, and this lists {other.listing}"
    return ""


def _evaluate(node: ast.expr, caught: list[cute.UnsoundError]) -> Any:
    match node:
        case ast.Name(name):
            return getattr(cute, name)
        case ast.Attribute(owner, name):
            return getattr(_evaluate(owner, caught), name)
        case ast.Tuple(items):
            return tuple(_evaluate(item, caught) for item in items)
        case ast.Call(callee, items):
            function, *arguments = (_evaluate(item, caught) for item in (callee, *items))
            try:
                return function(*arguments)
            except cute.UnsoundError as error:
                caught.append(error)
                return error.cute_result
    return ast.literal_eval(node)


def _listing(value: Any) -> list[int] | None:
    if hasattr(value, "descriptor"):
        return leaves(tuple(getattr(value.descriptor, field) for field in DESCRIPTOR))
    if not isinstance(value, cute.Layout | cute.ComposedLayout | cute.Tensor):
        return None
    extents = leaves(value.shape)  # an unsound result's may be 0 or less
    if min(extents, default=1) < 1 or cute.size(value) > MOST_LISTED:
        return None
    of_coordinates = "@" in str(value) or "ArithTuple" in str(value)
    if of_coordinates and not isinstance(value, cute.Tensor):
        return None
    return np.ravel(cute.coords(value) if of_coordinates else cute.offsets(value)).tolist()
