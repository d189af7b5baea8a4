"""Takes all rounds of a simple loop in one step, where a few threads would need thousands.

Such a step has no tensors, so its findings would lack their coordinates. A run that has any is
therefore walked again, round by round.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..algebra.arrays import Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.modes import plain_layout
from ..machine import lineage
from ..machine.events import Access, Event, Move
from ..machine.limits import BATCH
from ..machine.overlap_check import may_overlap
from .actions import Action, Declaration, Transfer
from .checked_kernel import CheckedKernel
from .walker import LineageWalker

MOST_LANES = 2048  # with more, a round's work outweighs its overhead
_FEWEST_ROUNDS = 8


def simple_loops(checked: CheckedKernel) -> set[ast.For]:
    """Those whose body, under any conditions, is one plain copy or fill."""
    found = set()
    for loop in ast.walk(checked.program.definition) if not checked.predicates else ():
        if isinstance(loop, ast.For):
            inner = [node for node in ast.walk(loop) if isinstance(node, ast.stmt)][1:]
            actions = [x for node in inner for x in checked.actions.get(node, ()) if _matters(x)]
            is_flat = not any(isinstance(node, ast.For | ast.Return) for node in inner)
            if is_flat and len(actions) == 1 and _is_plain(actions[0]):
                found.add(loop)
    return found


def _matters(action: Action) -> bool:
    return not isinstance(action, Declaration) or action.fresh


def _is_plain(action: Action) -> bool:
    """One element, and no atom."""
    return (
        isinstance(action, Transfer)
        and action.dst is not None
        and not (action.plan and action.plan.op)
        and all(width == (action.dst.pointer.dtype.storage_bits, 1) for width in action.widths)
    )


@dataclass(frozen=True)
class _Rounds(Action):
    """A transfer whose mask and pointers have a first axis for the round."""

    transfer: Transfer
    count: int


class HurriedWalker(LineageWalker):
    loops: set[ast.For]

    def loop(self, node: ast.For) -> Iterator[Action]:
        alive, (start, step, trips) = self.mask, self.trips(node)
        most = int(np.max(trips * alive))
        if node in self.loops and _FEWEST_ROUNDS <= most <= 4 * BATCH // np.prod(self.lanes.shape):
            trip = np.arange(most)[:, None, None]
            self.mask = alive & (trips > trip)
            self.names[ast.unparse(node.target)] = Dyn(start + trip * step)
            actions = self._together(node, most)
            self.mask = alive
            if actions is not None:
                return iter(actions)
        return super().loop(node)

    def _together(self, node: ast.For, count: int) -> list[Action] | None:
        """None if the rounds have to go one by one after all."""
        try:
            actions = list(self.block(node.body))
        except CuteError:
            return None
        transfers = [action for action in actions if isinstance(action, Transfer)]
        # A run keeps the shared tensors that it has seen named.
        named = any(
            isinstance(x, Declaration) and x.tensor.pointer.space == "smem" for x in actions
        )
        if named or any(map(_needs_its_tensors, transfers)):
            return None
        return [_Rounds(each.line, each.mask, each, count) for each in transfers]

    def _event(self, action: Action) -> Event:
        if not isinstance(action, _Rounds):
            return super()._event(action)
        move = super()._event(action.transfer)
        assert isinstance(move, Move)

        def by_round(access: Access | None) -> Access | None:
            if access is None:
                return None
            offsets: Ints = (
                access.offsets[0, 0] + access.start + np.zeros((action.count, 1, 1), int)
            )
            return replace(
                access, start=0, offsets=offsets[:, None], active=action.mask, tensor=None
            )

        reached = np.asarray(action.mask.any(axis=0))
        return replace(
            move, mask=reached, src=by_round(move.src), dst=by_round(move.dst), plan=None
        )


def _needs_its_tensors(transfer: Transfer) -> bool:
    """Might a check of coordinates, shares or layouts object?"""
    assert transfer.dst
    cuts = [
        cut for tensor in (transfer.src, transfer.dst) if tensor for cut in lineage.cuts(tensor)
    ]
    return may_overlap(plain_layout(lineage.root_of(transfer.dst))) or any(
        cut.share or (lineage.may_stick_out(cut) & transfer.mask).any() for cut in cuts
    )
