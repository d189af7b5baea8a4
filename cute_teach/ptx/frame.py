"""One call of a function, for all lanes that make it from the same place."""

from dataclasses import dataclass, field

import numpy as np

from ..algebra.arrays import Array
from .flow import Flow
from .module import Function, Variable, all_set


@dataclass(eq=False)
class Frame:
    """A register is an array by (block, thread). An axis has length 1 where all lanes agree.

    `undefined` has, for some registers, a set bit wherever a mistake decides the register's bit.
    """

    flow: Flow
    start: int  # of its variables, in a thread's local memory
    caller: "Frame | None" = None
    call: int = 0  # the index of the caller's instruction
    line: int = 0  # the user's line that led here
    registers: dict[str, Array] = field(default_factory=dict)
    undefined: dict[str, Array] = field(default_factory=dict)
    callees: dict[tuple[int, str], "Frame"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        function = self.function
        own = {each.name: each for each in (*function.parameters, *function.returns)}
        variables = function.variables | (own if self.caller else {})
        self.offsets, self.end = _laid_out(variables, self.start)
        self.ranks: tuple[int, ...] = ()  # each call's, and a number that tells its callees apart
        if self.caller:
            place = self.caller.flow.rank[self.call], len(self.caller.callees)
            self.ranks = (*self.caller.ranks, *place)
        for register in self.flow.maybe_unwritten:
            self.registers[register.name] = np.zeros((1, 1), register.dtype)
            self.undefined[register.name] = all_set(register.dtype)

    @property
    def function(self) -> Function:
        return self.flow.function


def _laid_out(variables: dict[str, Variable], start: int) -> tuple[dict[str, int], int]:
    """The offset of each variable that a thread has for itself, and the end of the last."""
    offsets = {}
    for name, variable in variables.items():
        if variable.space in ("local", "param"):
            offsets[name] = -(-start // variable.align) * variable.align
            start = offsets[name] + variable.nbytes
    return offsets, start


def frame_bytes(function: Function) -> int:
    return _laid_out(function.variables, 0)[1]
