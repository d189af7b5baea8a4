"""What each statement of a kernel means, for many threads at once.

`if` narrows the mask of running lanes, and `return` clears lanes from it.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, value_of
from ..algebra.layout import Layout
from ..algebra.modes import plain_layout, size
from ..tensors.conversion import encode
from ..tensors.copy_functions import plan_call
from ..tensors.copy_plan import CopyPlan
from ..tensors.tensor import Tensor, make_tensor, require_tensor
from .actions import Action, Declaration, Transfer
from .arithmetic import fitting, holds, integer
from .evaluator import Evaluator
from .refusals import depends_on_data, only_in_cpp
from .values import Element, is_data, is_new_registers

MAX_TRIPS = 1 << 16
MAX_PER_THREAD = 1 << 22  # elements that one thread moves in one statement


class Statements(Evaluator):
    returned: Bools = np.zeros((1, 1), bool)  # the lanes that have left the kernel

    @cached_property
    def last_plans(self) -> dict[ast.AST, tuple[CopyPlan, Tensor, Tensor]]:
        return {}

    def block(self, statements: list[ast.stmt]) -> Iterator[Action]:
        for statement in statements:
            if not self.mask.any():
                return
            try:
                yield from self.statement(statement)
            except CuteError as error:
                self.checked.program.at(statement.lineno, error)
                raise error.with_traceback(None) from None

    def statement(self, node: ast.stmt) -> Iterator[Action]:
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
                self.returned, self.mask = self.returned | self.mask, np.zeros((1, 1), bool)

    def assign(self, name: str, source: ast.expr) -> Iterator[Action]:
        value, line = self.values(source)[0], source.lineno
        if isinstance(value, Element):  # loaded now, into a register of its own
            register = make_tensor(value.tensor.pointer.dtype, Layout(1, 0))
            held = self.named(self.own_registers(source, register), name)
            self.names[name] = Element(held)
            yield Declaration(line, self.mask, name, held, fresh=True)
            yield self.store(source, Element(held), value)
        elif is_data(value):
            fresh = is_new_registers(value)
            tensor = self.own_registers(source, value) if fresh else value
            self.names[name] = tensor = self.named(tensor, name)
            yield Declaration(line, self.mask, name, tensor, fresh)
        else:
            self.names[name] = value

    def unpack(self, targets: list[ast.expr], entries: object) -> None:
        if type(entries) is not tuple or len(entries) != len(targets):
            raise CuteError(f"{len(targets)} names can't take {entries!r:.80}.")
        self.names.update(zip(map(ast.unparse, targets), entries, strict=True))

    def store(self, node: ast.stmt | ast.expr, target: object, value: object) -> Action:
        if not isinstance(target, Element):
            raise CuteError(
                "A kernel assigns to one element of a tensor of data at a time.",
                fix="For a whole slice, use copy or fill.",
            )
        if not isinstance(value, Element):
            return self.fill(node.lineno, target.tensor, value)
        if (given := value.tensor.pointer.dtype) != (wanted := target.tensor.pointer.dtype):
            raise depends_on_data(f"convert an element of {given} to {wanted}")
        return self.copy(node, "copy", [value.tensor, target.tensor])

    def copy(self, node: ast.stmt | ast.expr, name: str, args: Sequence[object]) -> Action:
        """A plan leaves out the pointers, so in a loop the last round's usually still holds."""
        last = None if name == "copy_if" else self.last_plans.get(node)
        tensors = [arg for arg in args[-2:] if isinstance(arg, Tensor)]
        if not (last and all(map(_same_layout, last[1:], tensors))):
            for arg in args:
                _require_listable(arg)
            last = self.last_plans[node] = plan_call(name, args)
        return Transfer(node.lineno, self.mask, tensors[0], tensors[1], last[0])

    def fill(self, line: int, target: object, value: object) -> Action:
        dst = require_tensor(target, "What is filled", of_data=True)
        _require_listable(dst)
        dtype = dst.pointer.dtype
        if isinstance(value, Element):
            raise only_in_cpp("fill a tensor with an element", "Store it in a loop: t[i] = x.")
        if isinstance(value, float) and not dtype.is_float:
            raise only_in_cpp(f"convert the float {value} to {dtype}", "Store a whole number.")
        number = np.atleast_2d(value if isinstance(value, float) else value_of(integer(value)))
        return Transfer(line, self.mask, None, dst, data=encode(number, dtype))

    def act(self, node: ast.Call) -> Action:
        call = self.checked_call(node)
        assert call.known.act
        return call.known.act(self, call)

    def branch(self, node: ast.If) -> Iterator[Action]:
        before, taken = self.mask, holds(self.condition(node.test))
        sides = [(node.body, before & taken), (node.orelse, before & ~taken)]
        if node.orelse and isinstance(node.orelse[-1], ast.Return):
            sides.reverse()  # a barrier on the other side then doesn't wait for these threads
        after = np.zeros((1, 1), bool)
        for statements, self.mask in sides:
            yield from self.block(statements)
            after = after | self.mask
        self.mask = _compact(after)

    def trips(self, node: ast.For) -> tuple[Ints, Ints, Ints]:
        """For each lane, the loop's start, its step and its number of rounds."""
        assert isinstance(node.iter, ast.Call)
        given = [integer(bound) for bound in self.values(*node.iter.args)]
        bounds = ([0] if len(given) == 1 else []) + given + [1] * (len(given) < 3)
        start, stop, step = (np.asarray(value_of(bound)) for bound in bounds)
        if step == 0 if type(bounds[2]) is int else np.any((step <= 0) & self.mask):
            raise CuteError(
                f"A loop's step must be positive, or static and negative, not {bounds[2]}."
            )
        trips = np.maximum(-((start - stop) // np.where(step == 0, 1, step)), 0)
        if (most := int(np.max(trips * self.mask))) > MAX_TRIPS:
            raise CuteError(
                f"This loop runs {most:,} times, and the simulator follows {MAX_TRIPS:,} at most.",
                fix="Share the work among more threads or blocks.",
            )
        fitting(Dyn(start + trips * step), self.mask, "The loop's variable ends at {}, which")
        return start, step, trips

    def loop(self, node: ast.For) -> Iterator[Action]:
        (start, step, trips), alive = self.trips(node), self.mask
        for trip in range(int(np.max(trips * alive))):
            inside = trips > trip
            self.mask = alive & inside
            self.names[ast.unparse(node.target)] = Dyn((start + trip * step)[()])
            yield from self.block(node.body)
            alive = _compact(self.mask | (alive & ~inside))
        self.mask = alive


def _require_listable(tensor: object) -> None:
    """A statement's accesses are listed, which must not take gigabytes."""
    if isinstance(tensor, Tensor) and (count := int(size(tensor))) > MAX_PER_THREAD:
        raise CuteError(
            f"This statement is too large: each thread would move {count:,} elements, and the "
            f"limit is {MAX_PER_THREAD:,}.",
            fix="Share it among blocks with local_tile, and among threads with a partition.",
        )


def _same_layout(earlier: Tensor, later: Tensor) -> bool:
    """For the tensors of one expression, whose static parts are always the same."""
    pairs = zip(_run_time_parts(earlier), _run_time_parts(later), strict=True)
    return all(a is b or np.array_equal(value_of(a), value_of(b)) for a, b in pairs)


def _run_time_parts(tensor: Tensor) -> list[Dyn]:
    parts = chain([getattr(tensor.layout, "offset", 0)], *plain_layout(tensor).modes)
    return [part for part in parts if isinstance(part, Dyn)]


def _compact(mask: Bools) -> Bools:
    """Once all lanes are together again, one entry does for all, and later statements are quick."""
    return np.ones((1, 1), bool) if mask.all() else mask
