"""The registers that tell a thread where it is, such as `%tid.x` and `%laneid`."""

import re

from ..algebra.arrays import Ints
from ..machine.lanes import Lanes
from ..machine.workload import Workload
from ..tensors.copy_ops import WARP

BUILT_INS = {"%tid": "threadIdx", "%ntid": "blockDim", "%ctaid": "blockIdx", "%nctaid": "gridDim"}
# With no clusters, each block is a cluster of its own.
_CLUSTERS = {"%clusterid": "blockIdx", "%nclusterid": "gridDim"}
_ALONE = {"%cluster_ctaid": 0, "%cluster_ctarank": 0, "%cluster_nctaid": 1, "%cluster_nctarank": 1}


class UnknownRegisterError(Exception):
    """Its argument is the register's name."""


def special_register(name: str, lanes: Lanes, work: Workload, time: int) -> Ints | int:
    stem, _, axis = name.partition(".")
    if variable := BUILT_INS.get(stem) or _CLUSTERS.get(stem):
        return lanes.built_in(variable, "xyz".index(axis))
    if stem in _ALONE:
        return _ALONE[stem]
    if re.fullmatch(r"%clock(64)?|%globaltimer(_lo)?", name):
        if "clock" in name:  # CUDA's own barriers read the timer, but only to pace their waiting
            work.unpredictable = "it reads the clock"
        return time
    own = 1 << lanes.threads % WARP
    known: dict[str, Ints | int] = {
        "WARP_SZ": WARP,
        "%laneid": lanes.threads % WARP,
        "%lanemask_eq": own,
        "%lanemask_lt": own - 1,
        "%lanemask_le": 2 * own - 1,
        "%lanemask_gt": -2 * own,
        "%lanemask_ge": -own,
        "%dynamic_smem_size": work.dynamic_shared_bytes,
    }
    if name not in known:
        raise UnknownRegisterError(name)
    return known[name]
