"""Walks a kernel for the threads of some blocks, and tells the machine what they do.

A copy kernel's addresses never depend on its data, so all lanes can go in step.
"""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from types import MethodType

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, as_integer
from ..algebra.layout import Layout
from ..algebra.modes import size
from ..algebra.tuples import Coord
from ..machine import lineage
from ..machine.buffers import Buffer, KernelPointer, argument_of, buffer_of
from ..machine.events import Access, Event, Move, Naming, Print, Sync
from ..machine.lanes import Lanes
from ..tensors.copy_ops import WARP
from ..tensors.copy_plan import CopyPlan, Operand
from ..tensors.copying import each_element
from ..tensors.partition import local_partition
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor
from .actions import Action, Declaration, Pause, Transfer
from .checked_kernel import CheckedKernel
from .intrinsics import Axis
from .predicates import PredicateValues
from .statements import Statements
from .values import is_data

_SPACES = {"gmem": "global", "smem": "shared", "rmem": "register"}


class Walker(Statements):
    def __init__(
        self,
        checked: CheckedKernel,
        arguments: Mapping[str, object],
        buffers: Mapping[ast.AST, Buffer],
        lanes: Lanes,
    ) -> None:
        super().__init__(checked, arguments, dict(buffers))
        self.lanes = lanes
        self.predicates = PredicateValues(
            {
                buffers[site]: x.name
                for site, x in checked.storage.items()
                if x in checked.predicates
            }
        )

    def built_in(self, axis: Axis) -> Dyn:
        return Dyn(self.lanes.built_in(axis.variable, axis.index))

    def is_thread0(self) -> Bools:
        return np.asarray(self.lanes.threads + self.lanes.blocks == 0)

    def flags_at(self, node: ast.expr, flags: Tensor, at: Ints) -> Bools:
        return self.predicates.read(flags, at, self.mask)

    def keep_flags(self, action: Action) -> bool:
        return self.predicates.carry_out(action)

    def events(self) -> Iterator[Event]:
        for action in self.block(self.checked.program.definition.body):
            try:
                is_flags = self.keep_flags(action)
            except CuteError as error:
                raise self.checked.program.at(action.line, error).with_traceback(None) from None
            if not (is_flags and self.checked.hides_predicates):
                yield self._event(action)

    def _event(self, action: Action) -> Event:
        line, mask = action.line, action.mask
        match action:
            case Declaration(name=name, tensor=tensor, fresh=fresh):
                return Naming(line, mask, name, tensor, fresh)
            case Pause(kind=kind, pending=pending):
                return Sync(line, mask, kind, pending or None, self.returned)
            case Transfer(src=Tensor() as src, dst=Tensor() as dst, plan=CopyPlan() as plan):
                return self._copy(line, mask, plan, src, dst)
            case Transfer(dst=Tensor() as dst, data=data):
                return Move(
                    line, mask, None, _access(dst, True, each_element(dst), mask[None]), data=data
                )
        assert isinstance(action, Transfer) and action.src
        return Print(
            line, mask, _access(action.src, False, each_element(action.src), mask[None]), None
        )

    def _copy(self, line: int, mask: Bools, plan: CopyPlan, src: Tensor, dst: Tensor) -> Move:
        op, enabled = plan.op, mask[None] & plan.enabled
        sides = []
        for tensor, operand, writes in (src, plan.src, False), (dst, plan.dst, True):
            active, instruction, zeroed = enabled, "", None
            if op and (op.dst_space if writes else op.src_space) in ("gmem", "smem"):
                instruction = op.instruction
                if op.is_warp_wide:  # one lane points at each row
                    active = enabled & (self.lanes.threads % WARP < 8 * op.matrices)
                elif op.zero_fills and writes:
                    active, zeroed = mask[None], mask[None] & ~enabled
            sides.append(_access(tensor, writes, operand, active, instruction, zeroed))
        return Move(line, mask, sides[0], sides[1], op, plan)


class LineageWalker(Walker):
    """Also gives each tensor its name and how it was cut, for findings to cite and check."""

    def flags_at(self, node: ast.expr, flags: Tensor, at: Ints) -> Bools:
        _require_inside(flags, self.mask)
        return super().flags_at(node, flags, at)

    def keep_flags(self, action: Action) -> bool:
        is_flags = super().keep_flags(action)
        if is_flags and isinstance(action, Transfer):
            for flags in filter(None, (action.src, action.dst)):
                _require_inside(flags, action.mask)
        return is_flags

    def named(self, tensor: Tensor, name: str) -> Tensor:
        return lineage.named(tensor, name)

    def indexed(self, parent: Tensor, part: Tensor, coord: Coord) -> Tensor:
        return lineage.trace_index(parent, part, coord)

    def derived(
        self, result: object, function: Callable[..., object], args: Sequence[object]
    ) -> object:
        source, *rest = args or [None]
        if is_data(source) and isinstance(result, Pointer):
            return KernelPointer.taken_out_of(source)
        if is_data(result) and isinstance(source, KernelPointer) and source.taken_from:
            return lineage.trace_view(source.taken_from, result)
        if is_data(result) and is_data(source) and result.pointer.allocation is buffer_of(source):

            def cut(tensor: Tensor) -> Tensor:
                part = function(tensor, *rest)
                assert isinstance(part, Tensor)
                return part

            return lineage.trace_cut(source, result, cut, _share(function, rest))
        return result


def _require_inside(flags: Tensor, mask: Bools) -> None:
    """Past the end of one mode of a predicate lies the next, so its offsets can't show this."""
    if not any((lineage.may_stick_out(cut) & mask).any() for cut in lineage.cuts(flags)):
        return
    index = np.arange(int(size(flags)))[:, None, None]
    for cut, coordinate, outside in lineage.trace_back(flags, index):
        if (wrong := outside & mask).any():
            place = tuple(map(int, np.argwhere(wrong)[0]))
            raise CuteError(
                f"This uses the predicate {lineage.name_of(cut.parent)} at "
                f"{lineage.tuple_at(coordinate, place)}, outside its shape "
                f"{lineage.tuple_at(cut.extents, place)}.",
                fix="Give the predicate an element for each that is used. A mode of stride 0 "
                "takes no registers.",
            )


def _share(function: Callable[..., object], rest: Sequence[object]) -> lineage.Share | None:
    if isinstance(function, MethodType) and function.__name__.startswith("partition_"):
        slicer = function.__self__  # a ThrCopy, or a ThrMMA, whose module loads only when used
        thread, threads = attrgetter("thread", "tiled.threads")(slicer)
        return lineage.Share(thread, threads, type(slicer).__name__.replace("Thr", "Tiled"))
    if function is local_partition and isinstance(rest[0], Layout):
        thread = as_integer(rest[1], "the thread's index")
        return lineage.Share(thread, int(size(rest[0])))
    return None


def _access(
    tensor: Tensor,
    writes: bool,
    operand: Operand,
    active: Bools,
    instruction: str = "",
    zeroed: Bools | None = None,
) -> Access:
    buffer, start = buffer_of(tensor), tensor.pointer.address
    plain = f"{'st' if writes else 'ld'}.{_SPACES[buffer.space]}.b{max(operand.bits, 8)}"
    return Access(
        buffer, writes, instruction or plain, operand.bits, start, operand.offsets, active,
        argument_of(tensor), tensor, zeroed,
    )  # fmt: skip
