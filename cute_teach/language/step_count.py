"""Counts what a simulation would take, without moving any data, so as to refuse a long one at once.

Only the loops and the conditions are followed, and a loop's rounds go together, along a new axis.
Only a loop that sets a predicate which an `if` tests must go round by round.
"""

import ast
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.operation import unchecked
from ..machine.lanes import NOBODY
from ..machine.limits import MAX_MOVED, MAX_STEPS, TooLargeError, pieces, require_at_most
from ..machine.workload import Workload
from .actions import Declaration, Transfer
from .arithmetic import holds
from .checked_kernel import CheckedKernel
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


def require_short_run(
    work: Workload, checked: CheckedKernel, walkers: Callable[[], Iterator[Walker]], batches: int
) -> int:
    """Refuse a run that is past the limits. Returns the steps of an average batch of blocks."""
    undecided = _resting_on_predicates(checked)
    if not any(isinstance(node, ast.If | ast.For) for node in undecided):
        return _require_short(work, walkers(), batches, _Plan(checked))
    # What runs whatever the predicates hold is quick to count, and may be too much already.
    _require_short(work, walkers(), batches, _Plan(checked, skipped=undecided))
    return _require_short(
        work, walkers(), batches, _Plan(checked, sets=_setting_predicates(checked))
    )


class _Plan:
    """Which statements a count carries out, and which it leaves out with all that they hold."""

    def __init__(
        self,
        checked: CheckedKernel,
        skipped: Set[ast.stmt] = frozenset(),
        sets: Set[ast.stmt] = frozenset(),
    ) -> None:
        self.skipped, self.sets = skipped, sets
        self.carried_out = set(sets)
        needed: set[str] = set()  # the names on which a condition or a loop's bounds depend
        for node in reversed(_in_order(checked)):
            if isinstance(node, ast.Assign) and _names(node.targets[0], ast.Store) & needed:
                self.carried_out.add(node)
            if node in self.carried_out or isinstance(node, ast.If | ast.For):
                needed |= _names(_own_part(node))


def _require_short(work: Workload, walkers: Iterator[Walker], batches: int, plan: _Plan) -> int:
    totals, is_whole = _Totals(), True
    try:
        for walker in walkers:
            counter = _Counter(walker, plan, work.unit, totals)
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
        require_at_most(limit, amount, what, at_least=not is_whole or bool(plan.skipped))
    return totals.steps // batches


class _Counter:
    def __init__(self, walker: Walker, plan: _Plan, unit: int, totals: _Totals) -> None:
        self.walker, self.plan, self.unit, self.totals = walker, plan, unit, totals
        self.lanes = walker.lanes.count * walker.lanes.geometry.threads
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
            if node in self.plan.skipped:
                if _has_return(node):
                    walker.mask, self.returns = NOBODY, self.returns + 1
            elif isinstance(node, ast.If):
                self._branch(node)
            elif isinstance(node, ast.For):
                self._loop(node)
            elif isinstance(node, ast.Return):
                walker.mask, self.returns = NOBODY, self.returns + 1
            elif node in self.plan.carried_out:
                for action in walker.statement(node):
                    if node in self.plan.sets:
                        walker.keep_flags(action)
            for action in walker.checked.actions.get(node, ()):
                times = _rounds_in(walker.mask)
                self.totals.steps += times
                if isinstance(action, Transfer):
                    bits, accesses = action.widths[-1]
                    self.totals.moved_bits += times * self.lanes * bits * accesses

    def _branch(self, node: ast.If) -> None:
        walker = self.walker
        before, taken = walker.mask, holds(walker.condition(node.test))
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
        by_round = not self.plan.sets.isdisjoint(ast.walk(node))
        while done < most and alive.any() and not self.is_over:
            together = 1 if by_round else together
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


def _in_order(checked: CheckedKernel) -> list[ast.stmt]:
    body = checked.program.definition.body
    statements = (node for each in body for node in ast.walk(each) if isinstance(node, ast.stmt))
    return sorted(statements, key=lambda node: (node.lineno, node.col_offset))


def _own_part(node: ast.stmt) -> ast.AST:
    """A statement without those inside it."""
    if isinstance(node, ast.If | ast.For):
        return node.test if isinstance(node, ast.If) else node.iter
    return node


def _resting_on_predicates(checked: CheckedKernel) -> set[ast.stmt]:
    """The statements that test a predicate, or use a name whose value such a test decided."""
    found: set[ast.stmt] = set()
    names: set[str] = set()
    for node in _in_order(checked) if checked.predicates else ():
        part = _own_part(node)
        if _names(part) & names or not checked.predicate_reads.keys().isdisjoint(ast.walk(part)):
            found.add(node)
            names |= _names(part, ast.Store)
    return found


def _setting_predicates(checked: CheckedKernel) -> set[ast.stmt]:
    return {
        node
        for node, actions in checked.actions.items()
        for action in actions
        if (
            isinstance(action, Declaration) and action.fresh and checked.is_predicate(action.tensor)
        )
        or (isinstance(action, Transfer) and checked.is_predicate(action.dst))
    }
