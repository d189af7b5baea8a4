"""The algebra beside tensor-layouts and pycute, in one run.

    uv run --with tensor-layouts python -m benchmarks.algebra

Every call in a round gets another input. A figure is the best of several rounds, in CPU time.
"""

import math
import random
import time

import pycute
import tensor_layouts

import cute_teach

LIBRARIES = {"cute_teach": cute_teach, "tensor-layouts": tensor_layouts, "pycute": pycute}
RENAMED = {("tensor-layouts", "composition"): "compose"}
CALLS, ROUNDS = 1000, 9


def strides(draw, extents, gaps):
    """A stride for each extent, growing in a random order of modes."""
    result, step = [0] * len(extents), 1
    for i in draw.sample(range(len(extents)), len(extents)):
        result[i] = step = step * draw.choice(gaps)
        step *= extents[i]
    return result


def paired(flat):
    return tuple(flat) if len(flat) < 4 else tuple(zip(flat[::2], flat[1::2], strict=True))


def inputs(operation, modes, draw):
    """The arguments of one call: a (shape, stride) pair for each layout, or an integer."""
    extents = [draw.choice((2, 4, 8, 16)) for _ in range(modes)]
    gaps = (1,) if operation == "right_inverse" else (1, 1, 2)
    layout, size = (paired(extents), paired(strides(draw, extents, gaps))), math.prod(extents)
    if operation == "right_inverse":
        return [layout]
    if operation == "complement":
        return [layout, size << modes]
    tile = [draw.choice((2, 4)) for _ in range(modes // 2)]
    if operation == "composition":
        tile = draw.sample(extents, modes)
    return [layout, (paired(tile), paired(strides(draw, tile, (1,))))]


def seconds(function, calls):
    start = time.process_time()
    for arguments in calls:
        function(*arguments)
    return (time.process_time() - start) / len(calls)


def compare(operation, modes):
    best = dict.fromkeys(LIBRARIES, math.inf)
    for seed in range(ROUNDS):
        draw = random.Random(seed)
        drawn = [inputs(operation, modes, draw) for _ in range(CALLS)]
        samples = set()
        for name, library in LIBRARIES.items():
            function = getattr(library, RENAMED.get((name, operation), operation))
            calls = [[x if type(x) is int else library.Layout(*x) for x in row] for row in drawn]
            best[name] = min(best[name], seconds(function, calls))
            samples.add(tuple(int(function(*arguments)(1)) for arguments in calls[:20]))
        assert len(samples) == 1, f"the libraries disagree on {operation}"
    ours = best.pop("cute_teach")
    peers = "".join(f"{1e6 * theirs:10.1f} ({theirs / ours:4.1f}x)" for theirs in best.values())
    print(f"{operation:16}{modes:6}{1e6 * ours:12.1f}{peers}")


def compare_listing(swizzled):
    shape, stride = ((32, 32), (32, 32)), ((32, 32768), (1, 1024))
    ours, theirs = cute_teach.Layout(shape, stride), pycute.Layout(shape, stride)
    if swizzled:
        ours = cute_teach.composition(cute_teach.Swizzle(3, 3, 3), ours)
        theirs = pycute.ComposedLayout(pycute.Swizzle(3, 3, 3), 0, theirs)
    start = time.process_time()
    listed = [theirs(i) for i in range(1024 * 1024)]
    slow = time.process_time() - start
    fast = min(seconds(cute_teach.offsets, [[ours]] * 3) for _ in range(ROUNDS))
    assert cute_teach.offsets(ours).tolist() == listed
    kind = "swizzled" if swizzled else "plain"
    print(f"{kind:22}{1e3 * fast:12.1f}{1e3 * slow:28.0f} ({slow / fast:.0f}x)")


if __name__ == "__main__":
    print(f"{'us a call':16}{'modes':>6}{'cute_teach':>12}{'tensor-layouts':>18}{'pycute':>18}")
    for operation in "composition", "logical_divide", "complement", "right_inverse":
        for modes in 2, 4, 8:
            compare(operation, modes)
    print("\nms for all offsets of a 1024x1024 layout")
    compare_listing(swizzled=False)
    compare_listing(swizzled=True)
