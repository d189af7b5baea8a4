"""Completes a paste into one use of a tile, and says what had to be assumed."""

from dataclasses import dataclass
from typing import NamedTuple

from ...algebra import ComposedLayout, CuteError, Layout, depth, rank, size
from ...algebra.modes import is_static, plain_layout
from ...algebra.swizzled_layout import LayoutLike
from ...algebra.text import counted
from ...algebra.tuples import leaves, map_leaves
from ...tensors import TiledCopy, uint8_t
from ...tensors.element_types import ElementType
from ..scenes.grid import MOST_CELLS
from .paste_contents import NamedCopy, PasteContents
from .samples import tile_for, warp_copy, widest_access


class ReaderChoice(NamedTuple):
    across: bool  # neighbouring lanes read different rows
    bits: int  # 0 is one element


@dataclass(frozen=True)
class TileUse:
    """`copies` write and read the shared `tile`. Its writers read `source`, in global memory.

    Where only a global tensor was pasted there is no tile, and one copy reads the source.
    """

    tile: LayoutLike | None
    source: LayoutLike | None
    dtype: ElementType
    copies: tuple[NamedCopy, ...]
    notes: tuple[str, ...]
    swizzle_on_pointer: bool  # so a cure is wanted in bytes too

    def side(self, writes: bool) -> list[TiledCopy]:
        return [each.copy for each in self.copies if each.writes == writes]


def complete(contents: PasteContents, element: ElementType, reader: ReaderChoice) -> TileUse | None:
    """None if the paste has no tile, tensor or copy."""
    dtype, copies, notes = contents.dtype or element, list(contents.copies), []
    if not copies and dtype.bits != dtype.storage_bits:
        notes.append(f"A {dtype} takes a byte, so it is copied as uint8_t.")
        dtype = uint8_t
    _require_one_width(contents, dtype)
    source = contents.source.layout if contents.source else None
    if isinstance(source, Layout) and size(source) > MOST_CELLS and depth(source) == 1:
        corner = [min(int(n), 256 if i < 2 else 1) for i, n in enumerate(leaves(source.shape))]
        notes.append(f"The global tensor {source} is large, so only its first corner is judged.")
        source = Layout(tuple(corner), source.stride)
    if contents.tile:
        tile = contents.tile.in_elements(dtype)
        name = f"`{contents.tile.name}` = " * bool(contents.tile.name)
        origin = f"the shared tile {name}{tile}"
    elif copies:
        tile = tile_for(copies[0].copy)
        origin = f"an assumed shared tile, {tile}, which is one tile of the copy"
    elif source:
        tile, origin = None, f"the global tensor {source}"
    else:
        return None
    given = "" if contents.dtype else ", as `element` says"
    notes.insert(0, f"Judged: {origin}, of {dtype} ({counted(dtype.bits, 'bit')}){given}.")
    if contents.tile and contents.tile.counts_bytes and isinstance(tile, ComposedLayout):
        notes.append(
            "Assumed: the DSL's swizzle goes on the pointer, as its Hopper and Blackwell kernels "
            f"put it, and counts bytes. In elements it is {tile.swizzle}. If yours counts "
            "elements, write Swizzle< in place of S<."
        )

    if contents.tile and contents.tile.was_on_pointer:
        notes.append("The pasted swizzle counts bytes, and the one above counts elements.")
    if contents.tile and tile and not is_static(inner := plain_layout(tile)):
        static = Layout(map_leaves(int, inner.shape), map_leaves(int, inner.stride))
        notes.append(
            "In this paste a number with no underscore is a run-time integer, as where C++ "
            f"prints it. If the compiler knows your tile's numbers, write {static}."
        )
    if tile and source:
        notes.append(f"Assumed: what writes the tile reads the global tensor {source}.")

    target = tile or source
    if target and rank(target) > 1 and all(each.writes for each in copies):
        read = warp_copy(target, dtype, across=reader.across, bits=reader.bits)
        copies.append(NamedCopy("The reader", read, writes=False))
        why = "as `reader` says"
        if read.atom.op.bits < reader.bits:
            why = f"because a row is no whole number of {reader.bits}-bit vectors"
        notes.append(f"Assumed reader: {_described(read, reader.across)}, {why}.")
    if tile and rank(tile) > 1 and not any(each.writes for each in copies):
        # No narrower than a reader, so that a cure is not fitted to a faulty tile's limits.
        fixed = [each.copy.atom.op.bits for each in copies if not each.copy.atom.op.chooses_width]
        bits = max([widest_access(tile, dtype), *fixed])
        write = warp_copy(tile, dtype, across=False, bits=bits)
        copies.insert(0, NamedCopy("The writer", write, writes=True))
        notes.append(f"Assumed writer: {_described(write, across=False)}.")
    on_pointer = bool(
        contents.tile and (contents.tile.counts_bytes or contents.tile.was_on_pointer)
    )
    return TileUse(tile, source, dtype, tuple(copies), (*notes, *contents.notes), on_pointer)


def _described(copy: TiledCopy, across: bool) -> str:
    """A "row" runs along memory, so it is a column of a column-major tile."""
    threads = copy.made_from[0] if copy.made_from else copy.threads
    way = "across" if across else "along"
    return f"threads {threads} {way} the rows of memory, {copy.atom.op.bits} bits each"


def _require_one_width(contents: PasteContents, dtype: ElementType) -> None:
    named = [(each.name, each.copy.atom.dtype) for each in contents.copies]
    tensors = [each for each in (contents.tile, contents.source) if each]
    named += [(each.name or "The tensor", each.dtype) for each in tensors if each.dtype]
    for name, other in named:
        if other.storage_bits != dtype.storage_bits:
            raise CuteError(
                f"{named[0][0]} has elements of {dtype.storage_bits} bits, and {name} has "
                f"elements of {other.storage_bits}.",
                fix="Paste one tile, with only the copies that write and read it.",
            )
