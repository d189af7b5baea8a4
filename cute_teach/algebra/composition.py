"""Composition: `composition(A, B)` is the layout that sends `i` to `A(B(i))`.

B picks positions out of A's sequence of offsets. Each mode of B is a walk, "`count` steps of size
`step`", and A's coordinates are like the wheels of an odometer. A walk passes over the wheels that
its step is a multiple of, turns the next one until it wraps around, and goes on to the one after.
Each wheel that turns gives one mode of the result.

>>> from cute_teach import Layout
>>> composition(Layout((6, 2), (8, 2)), Layout((4, 3), (3, 1)))
((_2,_2),_3):((_24,_2),_8)
"""

from __future__ import annotations

from .basis import Basis, Stride
from .coalesce import merge_modes
from .errors import CuteError
from .integers import Int, ceil_quotient, is_constant, minimum, quotient, remainder, sign
from .layout import Layout, Mode, Tiler, from_modes, from_parts, join
from .modes import get
from .operation import checking, operation
from .soundness import check_composition
from .steps import note
from .tilers import as_tile, by_mode
from .tuples import IntTuple


@operation
def composition(a: Layout, b: Tiler) -> Layout:
    """Post-condition: the result has B's coordinates, and `result(i) == A(B(i))`."""
    if type(b) is not Layout:
        if isinstance(b, tuple | list):
            too_many = "tuple_size<Tiler>::value <= Layout<LShape,LStride>::rank"
            return by_mode(composition, a, b, too_many, keep_rest=False)
        if b is None:
            return a
        b = from_parts(as_tile(b).shape, 1)

    wheels = _wheels(a)
    note("B picks indices into A, and A, coalesced, is {}", wheels)
    reach: list[Int] = [0] * len(wheels)  # how far all of B's modes together turn each wheel
    result = _follow(a, wheels, b.shape, b.stride, reach)

    # CuTe follows each mode of B alone. That is right unless their sum makes a wheel wrap around.
    for index in range(len(wheels) - 1):
        if reach[index] >= wheels[index][0] and checking.get():
            check_composition(a, b, result)
            break
    return result


def _wheels(a: Layout) -> list[Mode]:
    """A's merged modes. The last one keeps counting past A's end, so it stays even at extent 1."""
    modes = a.modes or [(1, 0)]
    extent, stride = modes[-1]
    return merge_modes([*modes[:-1], (2, stride)] if is_constant(extent, 1) else modes)


def _follow(
    a: Layout, wheels: list[Mode], shape: IntTuple, stride: Stride, reach: list[Int]
) -> Layout:
    """Walk each mode of B, and keep B's nesting."""
    if isinstance(shape, tuple):
        assert isinstance(stride, tuple), "a stride is nested like its shape"
        return join([_follow(a, wheels, n, stride[i], reach) for i, n in enumerate(shape)])
    assert not isinstance(stride, tuple), "a stride is nested like its shape"
    if type(stride) is Basis:
        return composition(get(a, *stride.path), from_parts(shape, stride.scale))
    note("B's mode {}:{} asks for {} indices, {} apart", shape, stride, shape, stride)
    turned: list[Mode] = (
        [(shape, 0)] if is_constant(stride, 0) else _walk(wheels, shape, stride, reach)
    )
    note("  so it becomes {}", turned)
    return from_modes(turned)


def _walk(wheels: list[Mode], count: Int, step: Int, reach: list[Int]) -> list[Mode]:
    """Take `count` steps of size `step`, and give a mode for each wheel that turns.

    Each wheel's entry in `reach` grows by how far it turned. An uneven walk counts as a full lap.
    """
    turned: list[Mode] = []
    direction, step = (1, step) if type(step) is int and step > 0 else (sign(step), step.__abs__())
    for index in range(len(wheels) - 1):
        extent, stride = wheels[index]
        room = ceil_quotient(extent, step)  # how many steps the wheel holds
        known = type(room) is int
        if known and step > extent and step % extent:
            if direction > 0:
                raise _step_does_not_fit(wheels, index, step)
            reach[index] += extent
        if known and room == 1:
            note("  steps of {} pass over A's mode {}:{}", step, extent, stride)
        elif not is_constant(count, 1):
            turns = minimum(room, count)
            left_over = remainder(count, turns)
            if type(turns) is int and left_over:
                raise _count_does_not_fit(wheels, index, count, step, turns)
            turned.append((turns, direction * step * stride))
            note("  A's mode {}:{} takes {}, {} apart: {}:{}",
                 extent, stride, turns, step, *turned[-1])  # fmt: skip
            uneven = left_over or direction < 0 or (count - turns and turns * step % extent)
            reach[index] += extent if uneven else (turns - 1) * step
            count = quotient(count, turns)
        step = ceil_quotient(step, extent)  # the next wheel moves once for each lap of this one
    if not turned or not is_constant(count, 1):
        turned.append((count, direction * step * wheels[-1][1]))
        note("  A's last mode, of stride {}, takes the remaining {}, {} apart: {}:{}",
             wheels[-1][1], count, step, *turned[-1])  # fmt: skip
    return turned


def _step_does_not_fit(wheels: list[Mode], index: int, step: Int) -> CuteError:
    extent, stride = wheels[index]
    below = step - step % extent
    return CuteError(
        f"Steps of {step} can't pass over the mode {extent}:{stride} of {from_modes(wheels)}.",
        why=f"{step} is no multiple of {extent}, so each step would land at another place in that "
        "mode, and no single stride gives those offsets.",
        fix=f"Step by a multiple of {extent} there, such as {below} or {below + extent}, or tile "
        "mode by mode with a tuple.",
        assertion="Stride Divisibility Condition",
    )


def _count_does_not_fit(
    wheels: list[Mode], index: int, count: Int, step: Int, turns: int
) -> CuteError:
    extent, stride = wheels[index]
    below = count - count % turns
    return CuteError(
        f"Can't take {count} elements from {from_modes(wheels)}: they would end partway through a "
        f"lap of its mode {extent}:{stride}.",
        why=f"In steps of {step} that mode holds {turns} elements. A layout is made of whole laps, "
        f"and {count} is no multiple of {turns}.",
        fix=f"Take a multiple of {turns}, such as {below} or {below + turns}, or tile mode by mode "
        "with a tuple.",
        assertion="Shape Divisibility Condition",
    )
