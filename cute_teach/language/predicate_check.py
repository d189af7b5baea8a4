"""Finds a kernel's predicates, and refuses one that data could flow into."""

from ..algebra.errors import CuteError
from ..algebra.modes import size
from ..tensors.tensor import Tensor
from .actions import Transfer
from .checked_kernel import CheckedKernel
from .predicates import FROM_COORDINATES
from .refusals import depends_on_data, only_in_cpp
from .values import holds_flags


def find_predicates(checked: CheckedKernel) -> None:
    """Follow each predicate that is read back to all that is stored in it."""
    unfollowed = list(checked.predicate_reads.values())
    while unfollowed:
        if (storage := unfollowed.pop()) in checked.predicates:
            continue
        checked.predicates.add(storage)
        for store in checked.transfers:
            if store.dst and store.dst.pointer.allocation is storage:
                if error := _refusal(store, store.dst):
                    raise checked.program.at(store.line, error)
                if store.src and store.src.pointer.allocation:
                    unfollowed.append(store.src.pointer.allocation)


def _refusal(store: Transfer, dst: Tensor) -> CuteError | None:
    if store.src and store.src.pointer.space != "rmem":
        return depends_on_data("load a predicate from memory", FROM_COORDINATES)
    plan = store.plan
    if not holds_flags(dst) or (plan and (plan.op or plan.enabled is not True or size(dst) != 1)):
        return only_in_cpp("fill a predicate by a copy or through a recast", FROM_COORDINATES)
    return None
