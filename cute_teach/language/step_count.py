"""Counts what a simulation would take, without moving any data, so as to refuse a long one at once.

Only the loops and the conditions are followed, and a loop's rounds go together, along a new axis.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.operation import unchecked
from ..machine.lanes import NOBODY
from ..machine.limits import MAX_MOVED, MAX_STEPS, TooLargeError, pieces, require_at_most
from ..machine.workload import Workload
from .actions import Transfer
from .arithmetic import holds
from .walker import Walker

_AT_ONCE = 1 << 20  # rounds times lanes
_ENOUGH = 4  # times a limit, where counting stops


@dataclass
class _Totals:
    steps: int = 0
    rounds: int = 0
    moved_bits: int = 0

    def times(self, factor: int) -> "_Totals":
        return _Totals(self.steps * factor, self.rounds * factor, self.moved_bits * factor)


def require_short_run(work: Workload, walkers: Iterator[Walker], batches: int) -> int:
    """Refuse a run that is past the limits. Returns the steps of an average batch of blocks."""
    totals, is_whole = _Totals(), True
    try:
        for walker in walkers:
            counter = _Counter(walker, work.unit, totals)
            with unchecked():
                counter.count(walker.checked.program.definition.body)
            totals = counter.totals
            if counter.is_over:
                is_whole = False
                break
            if walker.lanes.first == 0 and walker.lanes.count > 1 and not counter.blocks_differ:
                totals = totals.times(batches)
                break
    except TooLargeError:
        raise
    except CuteError:  # the walk itself will meet it, and say where
        return 0
    for limit, amount, what in (
        (MAX_STEPS, totals.steps, "steps to take, one after another"),
        (MAX_STEPS, totals.rounds, "rounds of its loops"),
        (MAX_MOVED, totals.moved_bits // work.unit, f"{pieces(work)} to move"),
    ):
        require_at_most(limit, amount, what, at_least=not is_whole)
    return totals.steps // batches


class _Counter:
    def __init__(self, walker: Walker, unit: int, totals: _Totals) -> None:
        self.walker, self.unit, self.totals = walker, unit, totals
        self.lanes = walker.lanes.count * walker.lanes.geometry.threads
        self.needed = _deciding_names(walker.checked.program.definition)
        self.blocks_differ = False
        self.returns = 0

    @property
    def is_over(self) -> bool:
        steps = max(self.totals.steps, self.totals.rounds)
        return (
            steps > _ENOUGH * MAX_STEPS or self.totals.moved_bits > _ENOUGH * MAX_MOVED * self.unit
        )

    def count(self, statements: list[ast.stmt]) -> None:
        walker = self.walker
        for node in statements:
            if self.is_over or not walker.mask.any():
                return
            if isinstance(node, ast.If):
                self._branch(node)
            elif isinstance(node, ast.For):
                self._loop(node)
            elif isinstance(node, ast.Return):
                walker.mask, self.returns = NOBODY, self.returns + 1
            elif isinstance(node, ast.Assign) and _names(node.targets[0], ast.Store) & self.needed:
                list(walker.statement(node))
            for action in walker.checked.actions.get(node, ()):
                times = _rounds_in(walker.mask)
                self.totals.steps += times
                if isinstance(action, Transfer):
                    bits, accesses = action.widths[-1]
                    self.totals.moved_bits += times * self.lanes * bits * accesses

    def _branch(self, node: ast.If) -> None:
        walker = self.walker
        before, taken = walker.mask, holds(walker.value(node.test))
        self._note(taken)
        walker.mask = before & taken
        self.count(node.body)
        after_body, walker.mask = walker.mask, before & ~taken
        self.count(node.orelse)
        walker.mask = (walker.mask | after_body) & before

    def _loop(self, node: ast.For) -> None:
        walker = self.walker
        start, step, trips = walker.trips(node)
        self._note(trips)
        alive, done, most = walker.mask, 0, int(np.max(trips * walker.mask))
        together = max(_AT_ONCE // (self.lanes * int(np.prod(alive.shape[:-2]))), 1)
        while done < most and alive.any() and not self.is_over:
            trip = np.arange(done, min(done + together, most)).reshape(-1, *(1,) * alive.ndim)
            before = replace(self.totals), self.returns
            walker.mask = inside = alive & (trips > trip)
            walker.names[ast.unparse(node.target)] = Dyn(start + trip * step)
            self.totals.rounds += _rounds_in(inside)
            self.count(node.body)
            may_return = self.returns > before[1] or (self.is_over and _has_return(node))
            if may_return and len(trip) > 1:  # a thread that returns misses the later rounds
                (self.totals, self.returns), together = before, len(trip) // 2
                continue
            alive, done = alive & ~(inside & ~walker.mask).any(axis=0), done + len(trip)
            together += together * (2 * together * alive.size <= _AT_ONCE // self.lanes)
        walker.mask = alive

    def _note(self, decision: Bools | Ints) -> None:
        self.blocks_differ |= np.ndim(decision) > 1 and np.shape(decision)[-2] > 1


def _rounds_in(mask: Bools) -> int:
    return int(np.count_nonzero(mask.any(axis=(-2, -1))))


def _has_return(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Return) for each in ast.walk(node))


def _names(node: ast.AST, use: type[ast.expr_context] = ast.Load) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}


def _deciding_names(definition: ast.FunctionDef) -> set[str]:
    """The names on which a condition or a loop's bounds depend."""
    statements = [node for node in ast.walk(definition) if isinstance(node, ast.stmt)]
    needed: set[str] = set()
    for node in sorted(statements, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        if isinstance(node, ast.If | ast.For):
            needed |= _names(node.test if isinstance(node, ast.If) else node.iter)
        elif isinstance(node, ast.Assign) and _names(node.targets[0], ast.Store) & needed:
            needed |= _names(node.value)
    return needed
