"""A random case of each topic, as a Python expression over the names in `cute_teach`."""

from collections.abc import Callable

from .draws import TYPES, Code, Draws, call, leaves, like, size
from .mma_and_tma import gmma, mma, mma_copy, tma, tma_partition


def basics(draw: Draws) -> Code:
    shape = draw.shape(draw.choice((2, 3)))
    layout, mode = draw.layout(shape), draw.randrange(len(shape))
    order = like(shape, iter(draw.choices(range(5), k=len(leaves(shape)))))
    query = draw.choice(("size", "cosize", "rank", "depth", "shape", "stride"))
    return draw.choice(
        [
            layout(draw.coordinate(shape)),
            layout(draw.coordinate(shape, 0.5)),
            call(query, layout, *draw.choice(([], [mode]))),
            call(draw.choice(("flatten", "filter_zeros")), layout),
            call("get", layout, mode),
            call("group", layout, mode, draw.randint(mode + 1, len(shape))),
            call("select", layout, tuple(draw.sample(range(len(shape)), mode + 1))),
            call(draw.choice(("append", "prepend", "make_layout")), layout, draw.layout()),
            call("idx2crd", draw.coordinate(size(shape)), draw.mixed(shape)),
            call("crd2idx", draw.coordinate(shape), draw.mixed(shape)),
            call("make_ordered_layout", draw.mixed(shape), order),
        ]
    )


def coalesce(draw: Draws) -> Code:
    shape = draw.shape(draw.choice((1, 2, 3)), 0.5)
    profile = [(1,) * draw.randint(1, len(shape))] if draw.chance(0.3) else []
    return call("coalesce", draw.layout(shape), *profile)


def complement(draw: Draws) -> Code:
    shape = draw.shape()
    target = draw.choice((size(shape) * draw.choice((1, 2, 4, 6, 24)), 100, draw.shape()))
    return call("complement", draw.layout(shape), *draw.choice(([], *[[draw.mixed(target)]] * 3)))


def composition(draw: Draws) -> Code:
    shape = draw.shape()
    if draw.chance(0.1):
        return draw.layout(shape).then("with_shape", draw.mixed(draw.shape(draw.randint(1, 3))))
    second = draw.tiler(shape) if draw.chance(0.6) else draw.layout()
    return call("composition", draw.layout(shape), second)


def divides(draw: Draws) -> Code:
    shape = draw.shape()
    kind = draw.choice(("logical", "zipped", "tiled", "flat"))
    return call(f"{kind}_divide", draw.layout(shape), draw.tiler(shape))


def products(draw: Draws) -> Code:
    shape = draw.shape()
    block = draw.layout(shape)
    kind = draw.choice(("logical", "zipped", "tiled", "flat", "blocked", "raked", "to shape"))
    if kind == "to shape":
        modes = (*(shape if type(shape) is tuple else (shape,)), *[1] * draw.randrange(2))
        target = tuple(size(m) * draw.randint(1, 3) + draw.chance(0.05) for m in modes)
        order = [tuple(draw.sample(range(len(modes)), len(modes)))] if draw.chance(0.3) else []
        return call("tile_to_shape", block, draw.mixed(target), *order)
    by_mode = kind not in ("blocked", "raked") and draw.chance(0.5)
    return call(f"{kind}_product", block, draw.tiler(shape) if by_mode else draw.layout())


def inverses(draw: Draws) -> Code:
    shape = draw.shape()
    if draw.chance(0.3):
        return call("max_common_vector", draw.layout(shape), draw.layout(shape))
    return call(draw.choice(("left_inverse", "right_inverse")), draw.layout(shape))


def tuples(draw: Draws) -> Code:
    shape = draw.shape(draw.choice((2, 3)), 0.4)
    mixed, layout = draw.mixed(shape), draw.layout(shape)
    stride = draw.mixed(draw.stride(shape, compact=True))
    other = like(shape, iter(draw.choices(draw.extents, k=len(leaves(shape)))))
    return draw.choice(
        [
            call("ceil_div", mixed, draw.mixed(draw.choice((other, other[:1], draw.divisor(24))))),
            call("product_each", mixed),
            call("idx2crd", draw.coordinate(size(shape)), mixed, stride),
            call("crd2idx", draw.coordinate(shape), mixed, stride),
            call("take", layout, 0, draw.randint(1, len(shape))),
            call("make_layout_like", layout),
            call("make_fragment_like", layout),
            call("make_identity_layout", mixed),
            call("coalesce", call("make_identity_layout", mixed)),
            call("cosize", call("make_identity_layout", mixed)),
            call("make_identity_tensor", mixed)(draw.coordinate(shape)),
            call("composition", layout, call("make_identity_layout", draw.mixed(other))),
            call("group_modes", draw.tensor(shape), 0, 2),
        ]
    )


def rare_swizzles(draw: Draws) -> Code:
    shape = (draw.choice((4, 8, 16)), draw.choice((4, 8, 16, 32)))
    plain, swizzled = draw.layout(shape, static=True), draw.swizzled(shape)
    shifted = call("composition", draw.swizzle(), draw.coordinate(64), plain)
    return draw.choice(
        [
            call("composition", draw.swizzle(), draw.swizzle()),
            call("composition", plain, draw.choice((draw.swizzle(), swizzled))),
            call("right_inverse", swizzled),
            call("left_inverse", swizzled),
            call(draw.choice(("make_fragment_like", "filter_zeros", "size", "shape")), swizzled),
            call("get", swizzled, 1),
            call(draw.choice(("upcast", "downcast")), draw.swizzle(), 4),
            call("max_common_vector", swizzled, draw.swizzled(shape)),
            call("make_tensor", call("make_smem_ptr", Code("half_t")), shifted)(
                _slicer(draw, shape)
            ),
            shifted(draw.coordinate(shape)),
        ]
    )


def swizzle(draw: Draws) -> Code:
    shape = tuple(
        draw.choice((2, 4, 8, 8, 16, 16, 32, 12, 3)) for _ in range(draw.choice((2, 2, 3)))
    )
    layout, tensor = draw.swizzled(shape), draw.tensor(shape, "swizzled")
    tile = tuple(draw.divisor(extent) for extent in shape)
    piece = call("local_tile", tensor, tile, draw.mixed((0,) * (len(shape) - 1) + (1,), 0.6))
    return draw.choice(
        [
            layout(draw.coordinate(shape)),
            layout(_slicer(draw, shape)),
            tensor(_slicer(draw, shape)),
            tensor(_slicer(draw, shape)),
            piece,
            piece(_slicer(draw, tile)),
            call(draw.choice(("composition", "zipped_divide")), layout, draw.tiler(shape)),
            call(draw.choice(("coalesce", "cosize", "flatten", "complement")), layout),
            call(draw.choice(("blocked_product", "logical_product")), layout, draw.layout()),
            call("max_common_vector", layout, draw.layout(shape)),
        ]
    )


def identity(draw: Draws) -> Code:
    return local_tile_partition(draw, "identity")


def local_tile_partition(draw: Draws, kind: str = "") -> Code:
    tile = draw.shape(draw.choice((1, 2, 2, 2, 3)), 0)
    shape = tuple(extent * draw.randint(1, 4) + draw.chance(0.1) for extent in tile)
    shape = tuple((2, n // 2) if n % 2 == 0 and draw.chance(0.1) else n for n in shape)
    tensor = draw.tensor(shape, kind)
    block = tuple(draw.choice((None, 0, 1, call("dyn", 0), call("dyn", 1))) for _ in tile)
    workers = draw.layout(tile, compact=draw.chance(0.8), static=draw.chance(0.9))
    kept = (1,) * len(tile)
    projection = (*kept[1:], None) if len(tile) > 1 else kept
    result = draw.choice(
        [
            call("local_tile", tensor, tile, block),
            call("local_tile", tensor, tile, draw.coordinate(2)),
            call("local_tile", tensor, (4, *tile), (1, *block), (None, *kept)),
            call("local_partition", tensor, workers, draw.coordinate(size(tile))),
            call("local_partition", tensor, workers, draw.coordinate(size(tile)), projection),
            call(draw.choice(("zipped_divide", "tiled_divide", "composition")), tensor, tile),
            tensor(_slicer(draw, shape)),
        ]
    )
    if "identity" not in repr(tensor) and draw.chance(0.2):
        return call(draw.choice(("make_fragment_like", "make_tensor_like")), result)
    return result


def recast(draw: Draws) -> Code:
    shape = (draw.choice((4, 8, 16, 32, 6)), draw.choice((1, 3, 8, 16)))
    if draw.chance(0.5):
        tensor = draw.tensor(shape, draw.choice(("plain", "plain", "swizzled")))
        tensor = tensor((None, draw.coordinate(shape[1]))) if draw.chance(0.3) else tensor
        return call("recast", tensor, Code(draw.choice([*TYPES, "uint128_t"])))
    layout = draw.choice((draw.layout(), draw.layout(shape), draw.swizzled(shape)))
    return call(draw.choice(("upcast", "downcast")), layout, draw.choice((1, 2, 2, 4, 8, 3)))


def tiled_copy(draw: Draws) -> Code:
    tiled = draw.tiled_copy()[0]
    tables = [tiled.then("get_layoutS_TV"), tiled.then("get_layoutD_TV")]
    like_it = call(draw.choice(("make_tiled_copy_S", "make_tiled_copy_D")), draw.atom()[0], tiled)
    return draw.choice([draw.atom()[0], tiled, tiled, like_it, *tables])


def partition(draw: Draws) -> Code:
    thread, tensor = _thread_and_tensor(draw, "")
    return thread.then(draw.choice(("partition_S", "partition_D")), tensor)


def retile(draw: Draws) -> Code:
    thread, tensor = _thread_and_tensor(draw, "plain")
    fragment = call("make_fragment_like", thread.then("partition_D", tensor))
    if draw.chance(0.5):
        shape = (draw.choice((1, 2, 4, 8, (2, 2), (2, 2, 2))), *draw.choices((1, 2, 4, 8), k=2))
        fragment = draw.tensor(shape, "plain")
    return thread.then(draw.choice(("retile_S", "retile_D")), fragment)


def _slicer(draw: Draws, shape: tuple[int, ...]) -> tuple[object, ...]:
    kept = draw.randrange(len(shape))
    return tuple(
        None if i == kept or draw.chance(0.2) else draw.coordinate(part, 0.3)
        for i, part in enumerate(shape)
    )


def _thread_and_tensor(draw: Draws, kind: str) -> tuple[Code, Code]:
    tiled, element, tile = draw.tiled_copy()
    shape = tuple(extent * draw.choice((1, 1, 2, 2, 3)) + draw.chance(0.04) for extent in tile)
    shape = draw.choice([shape] * 12 + [(*shape, 2), (*shape, 3), shape[:1]])
    thread = tiled.then("get_slice", draw.mixed(draw.randrange(40), 0.7))
    return thread, draw.tensor(shape, kind, element)


TOPICS: dict[str, Callable[[Draws], Code]] = {
    topic.__name__: topic
    for topic in (
        *(basics, coalesce, complement, composition, divides, products, inverses, swizzle),
        *(identity, local_tile_partition, recast, tiled_copy, partition, retile),
        *(tuples, rare_swizzles, mma, mma_copy, gmma, tma, tma_partition),
    )
}


def random_case(topic: str, seed: int, number: int) -> str:
    return repr(TOPICS[topic](Draws(f"{topic} {seed} {number}")))
