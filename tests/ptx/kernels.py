"""Small C++ kernels for these tests. A line that should have a finding ends in `// KIND`."""

import re

import numpy as np

import cute_teach as cute

# Plain PTX, so that a kernel compiles without CuTe's headers, in a tenth of a second.
HELPERS = r"""
__device__ unsigned at(const void* p) { return unsigned(__cvta_generic_to_shared(p)); }
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
#define SYNC(id, n) PTX("bar.sync %0, %1;" :: "r"(id), "r"(n))
#define ARRIVE(id, n) PTX("bar.arrive %0, %1;" :: "r"(id), "r"(n))
#define INIT(b, n) PTX("mbarrier.init.shared.b64 [%0], %1;" :: "r"(at(&b)), "r"(n))
#define SIGNAL(b) PTX("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at(&b)))
#define EXPECT(b, n) PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" \
  :: "r"(at(&b)), "r"(n))
#define WAIT(b, parity) PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], " \
  "%1; @!p bra AGAIN; }" :: "r"(at(&b)), "r"(parity))
#define FETCH(to, from, n, b) PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::" \
  "bytes [%0], [%1], %2, [%3];" :: "r"(at(to)), "l"(from), "r"(n), "r"(at(&b)))
#define SEND(to, from, n) PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; " \
  "cp.async.bulk.commit_group;" :: "l"(to), "r"(at(from)), "r"(n))
#define SENT(how) PTX("cp.async.bulk.wait_group" how " 0;" ::)
#define FENCE PTX("fence.proxy.async;" ::)
#define CP(to, from, n) PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;" \
  :: "r"(at(to)), "l"(from), "r"(n))
#define CP_WAIT(how) PTX("cp.async." how ";" ::)
"""
HEAD = """\
__global__ void k(const int* in, int* out) {
  int t = threadIdx.x;
  __shared__ alignas(128) int s[256];
  __shared__ unsigned long long full[2], empty[2];
"""


def build(body, above=""):
    """The kernel, and the (kind, line) of each finding that its comments announce."""
    source = f"{HELPERS}{above}\n{HEAD}{body}\n}}\n"
    lines = enumerate(source.splitlines(), 1)
    notes = ((n, re.findall(r"[a-z-]+", line.partition("//")[2])) for n, line in lines)
    return cute.cpp_kernel(source), {(kind, n) for n, kinds in notes for kind in kinds}


def arrays(count):
    return np.arange(1, 1025, dtype=np.int32), np.zeros(count, np.int32)


def found(run):
    return {(finding.kind, finding.line) for finding in run.findings}
