"""Walk a kernel's statements once for many threads.

A copy kernel's addresses never depend on its data, so all lanes can go in step: `if` narrows the
mask of running lanes, and `return` clears lanes from it.
"""

import ast
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, as_static, value_of
from ..algebra.layout import Layout
from ..algebra.modes import plain_layout
from ..machine.events import Buffer, Event, Naming, Sync
from ..tensors.copy_functions import plan_call
from ..tensors.copy_plan import CopyPlan
from ..tensors.printing import require_printable
from ..tensors.tensor import Tensor, make_tensor
from . import lineage, moves
from .arithmetic import holds, integer
from .evaluator import Evaluator, is_data
from .facts import Element

MAX_TRIPS = 1 << 16


class Walker(Evaluator):
    @cached_property
    def last_plans(self) -> dict[ast.AST, tuple[CopyPlan, Tensor, Tensor]]:
        return {}

    def walk(self) -> Iterator[Event]:
        return self.block(self.facts.program.definition.body)

    def block(self, statements: list[ast.stmt]) -> Iterator[Event]:
        for statement in statements:
            if not self.mask.any():
                return
            try:
                yield from self.statement(statement)
            except CuteError as error:
                error.place = error.place or self.facts.program.place(statement.lineno)
                raise error.with_traceback(None) from None

    def statement(self, node: ast.stmt) -> Iterator[Event]:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=source):
                yield from self.assign(name, source)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=source):
                self.unpack(targets, self.values(source)[0])
            case ast.Assign(targets=[target], value=source):
                yield self.store(node, *self.values(target, source))
            case ast.Expr(value=ast.Call() as call):
                yield self.act(call)
            case ast.If():
                yield from self.branch(node)
            case ast.For():
                yield from self.loop(node)
            case ast.Return():
                self.mask = np.zeros((1, 1), bool)

    def assign(self, name: str, source: ast.expr) -> Iterator[Event]:
        value, line = self.values(source)[0], source.lineno
        if isinstance(value, Element):  # loaded now, into a register of its own
            register = make_tensor(value.tensor.pointer.dtype, Layout(1, 0))
            held = lineage.named(self.own_registers(source, register), name)
            self.names[name] = Element(held)
            yield Naming(line, self.mask, name, held, fresh=True)
            yield self.store(source, Element(held), value)
        elif is_data(value):
            fresh = not isinstance(value.pointer.allocation, Buffer)
            value = self.own_registers(source, value) if fresh else value
            self.names[name] = lineage.named(value, name)
            yield Naming(line, self.mask, name, self.names[name], fresh)
        else:
            self.names[name] = value

    def unpack(self, targets: list[ast.expr], entries: Any) -> None:
        if type(entries) is not tuple or len(entries) != len(targets):
            raise CuteError(f"{len(targets)} names can't take {entries!r:.80}.")
        self.names.update(zip(map(ast.unparse, targets), entries, strict=True))

    def store(self, node: ast.stmt | ast.expr, target: Any, value: Any) -> Event:
        if not isinstance(target, Element):
            raise CuteError(
                "A kernel assigns to one element of a tensor of data at a time.",
                fix="For a whole slice, use copy or fill.",
            )
        if not isinstance(value, Element):
            return moves.fill_move(node.lineno, self.mask, target.tensor, value)
        return self.copy(node, "copy", [value.tensor, target.tensor])

    def copy(self, node: ast.stmt | ast.expr, name: str, args: list[Any]) -> Event:
        """A plan leaves out the pointers, so in a loop the last round's usually still holds."""
        last = None if name == "copy_if" else self.last_plans.get(node)
        if not (last and all(map(_same_layout, last[1:], args[-2:]))):
            last = self.last_plans[node] = plan_call(name, args)
        return moves.copy_move(node.lineno, self.mask, self.lanes, last[0], *args[-2:])

    def act(self, node: ast.Call) -> Event:
        word, args, line = self.word(node), self.values(*node.args), node.lineno
        assert word
        match word.name, args:
            case "copy" | "copy_aligned" | "copy_if", _:
                return self.copy(node, word.name, args)
            case "fill", [tensor, value]:
                return moves.fill_move(line, self.mask, tensor, value)
            case "clear", [tensor]:
                return moves.fill_move(line, self.mask, tensor, 0)
            case "print_tensor", [tensor]:
                require_printable(tensor)
                return moves.print_move(line, self.mask, tensor)
            case "syncthreads", []:
                return Sync(line, self.mask, "barrier")
            case "cp_async_fence", []:
                return Sync(line, self.mask, "fence")
            case "cp_async_wait", [pending]:
                if isinstance(pending, Dyn):
                    raise CuteError(
                        f"cp_async_wait needs a static count, and {ast.unparse(node.args[0])} is "
                        "a run-time integer.",
                        why="In C++ it is a template argument. No loop variable is static.",
                        fix="Keep the count the same, and fence in every round, with or without a "
                        "copy. Or write each count in a branch of an if.",
                    )
                if as_static(pending, "the number of pending groups") < 0:
                    raise CuteError(f"cp_async_wait can't leave {pending} groups pending.")
                return Sync(line, self.mask, "wait", pending)
        raise CuteError(f"{word.name} can't take {len(args)} arguments.")

    def branch(self, node: ast.If) -> Iterator[Event]:
        before, taken = self.mask, holds(self.values(node.test)[0])
        self.mask = before & taken
        yield from self.block(node.body)
        after_body, self.mask = self.mask, before & ~taken
        yield from self.block(node.orelse)
        self.mask = _compact(self.mask | after_body)

    def bounds(self, node: ast.For) -> tuple[Any, Any, Any]:
        assert isinstance(node.iter, ast.Call)
        given = [integer(bound) for bound in self.values(*node.iter.args)]
        start, stop, step = ([0] if len(given) == 1 else []) + given + [1] * (len(given) < 3)
        if step == 0 if type(step) is int else np.any((step <= 0) & self.mask):
            raise CuteError(f"A loop's step must be positive, or static and negative, not {step}.")
        return value_of(start), value_of(stop), value_of(step)

    def loop(self, node: ast.For) -> Iterator[Event]:
        start, stop, step = self.bounds(node)
        trips = count_trips(start, stop, step)
        most = int(np.max(trips * self.mask))
        if most > MAX_TRIPS:
            raise CuteError(
                f"This loop runs {most:,} times, and the simulator follows {MAX_TRIPS:,} at most.",
                fix="Share the work among more threads or blocks.",
            )
        alive = self.mask
        for trip in range(most):
            inside = trips > trip
            self.mask = alive & inside
            self.names[ast.unparse(node.target)] = Dyn(start + trip * step)
            yield from self.block(node.body)
            alive = _compact(self.mask | (alive & ~inside))
        self.mask = alive


def _same_layout(earlier: Tensor, later: Tensor) -> bool:
    """For the tensors of one expression, whose static parts are always the same."""
    pairs = zip(_run_time_parts(earlier), _run_time_parts(later), strict=True)
    return all(a is b or np.array_equal(value_of(a), value_of(b)) for a, b in pairs)


def _run_time_parts(tensor: Tensor) -> list[Dyn]:
    parts = chain([getattr(tensor.layout, "offset", 0)], *plain_layout(tensor).modes)
    return [part for part in parts if isinstance(part, Dyn)]


def count_trips(start: Any, stop: Any, step: Any) -> Any:
    return np.maximum(-((start - stop) // np.where(step == 0, 1, step)), 0)


def _compact(mask: Any) -> Any:
    """Once all lanes are together again, one entry does for all, and later statements are quick."""
    return np.ones((1, 1), bool) if mask.all() else mask
