"""`run`, `launch` and `bench` of real code, and `source=` for Python kernels."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.cuda import comparison
from cute_teach.kernel import Request

GATHER = cute.cpp_kernel("""
__global__ void gather(int const* from, int const* index, int* to, int* unused) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[index[i] - 1];
}""")
HANGS = cute.cpp_kernel("""__global__ void hangs(int* out) {
  if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;"); else asm volatile("bar.sync 2, 64;");
  out[threadIdx.x] = 1;
}""")
SCALE = cute.cpp_kernel("__global__ void k(float* x) { x[threadIdx.x] = __expf(x[threadIdx.x]); }")


def gathered(xp=np, n=64):
    numbers = xp.arange(n, dtype=np.int32)
    return numbers, n - numbers, xp.zeros(n, np.int32), xp.zeros(n, np.int32)


@cute.kernel
def reverse(A, B):
    sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 64), (64,))
    sA[cute.threadIdx.x] = A[cute.threadIdx.x]
    cute.syncthreads()
    B[cute.threadIdx.x] = sA[63 - cute.threadIdx.x]


def test_edited_source_of_a_python_kernel_runs_and_findings_cite_its_lines(go):
    a, _, b, _ = gathered()
    A, B = cute.from_numpy(a), cute.from_numpy(b)
    source = reverse.cpp(A, B)
    assert not go(reverse, A, B, block=64, source=source.replace("Int<63>{}", "63")).findings
    assert (b == a[::-1]).all()
    run = go(reverse, A, B, block=64, source=source.replace("__syncthreads();", ""))
    (race,) = (finding for finding in run.findings if finding.kind == "race")
    assert "sA(" in source.splitlines()[race.line - 1]
    with pytest.raises(cute.CuteError, match="no longer has the function"):
        reverse.simulate(A, B, block=64, source=source.replace("reverse_kernel", "other"))
    with pytest.raises(cute.CuteError, match="Leave out shared"):
        reverse.simulate(A, B, block=64, shared=4)


@pytest.mark.parametrize("call", ["launch", "bench"])
def test_what_would_fault_or_hang_is_refused(on_hopper, call):
    args = gathered()
    args[1][5] = 1 << 20
    with pytest.raises(cute.CuteError, match=r"would fault\.\noutside-allocation at line 4"):
        getattr(GATHER, call)(*args, grid=2, block=32)
    assert not args[2].any()
    with pytest.raises(cute.CuteError, match=r"would hang\.\ndeadlock"):
        getattr(HANGS, call)(args[2], block=64)
    A = cute.from_numpy(args[0])
    wild = reverse.cpp(A, A).replace("B(int(threadIdx.x))", "B(int(threadIdx.x) << 20)")
    with pytest.raises(cute.CuteError, match="would fault"):
        getattr(reverse, call)(A, A, block=64, source=wild)


def test_run_never_launches_a_kernel_that_hangs(on_hopper):
    run = HANGS.run(np.zeros(64, np.int32), block=64)
    assert run.gpu.startswith("not launched") and not run.on_gpu


def test_hopper_gets_the_very_code_that_was_simulated():
    job = GATHER.job(Request(gathered(), 2, 32))
    assert job.compile("sm_90a").ptx == job.work.kernel.ptx


def test_bench_counts_the_arguments_that_are_read_and_written():
    assert GATHER.job(Request(gathered(), 2, 32)).require_safe() == 3 * 256
    assert SCALE.job(Request((np.zeros(32, np.float32),), 1, 32)).require_safe() == 2 * 128


def compared_after(change, kernel, x):
    run = kernel.simulate(x, block=32)
    from_gpu = change(x.copy())
    return comparison._compare(run, {next(iter(run.inputs)): from_gpu.view(np.uint8)})


def test_only_an_inexact_kernel_may_differ_and_only_by_rounding():
    def next_float(x):
        return np.nextafter(x, np.float32(9))

    x = np.zeros(32, np.float32)
    assert "only by rounding, by at most 1.19e-07" in compared_after(next_float, SCALE, x)
    assert (x > 1).all()  # as the GPU left it
    exact = cute.cpp_kernel("__global__ void k(float* x) { x[threadIdx.x] += 1; }")
    for change, kernel in (
        (lambda x: x * 1.1, SCALE),
        (lambda x: x * np.nan, SCALE),
        (next_float, exact),
    ):
        with pytest.raises(comparison.MismatchError):
            compared_after(change, kernel, np.zeros(32, np.float32))


@pytest.mark.gpu
def test_an_approximate_instruction_is_no_mismatch():
    assert SCALE.run(np.linspace(-3, 3, 32, dtype=np.float32), block=32).on_gpu


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["numpy", "cupy"])
def test_launch_writes_the_arrays_and_bench_reads_their_indices(library):
    args = gathered(pytest.importorskip(library))
    timing = GATHER.bench(*args, grid=2, block=32)
    assert timing.gbps * timing.microseconds == pytest.approx(3 * 256 / 1000)
    assert not args[2].any()
    GATHER.launch(*args, grid=2, block=32)
    assert args[2].tolist() == list(range(63, -1, -1))


@pytest.mark.gpu
def test_a_fault_leaves_the_next_run_working():
    args = gathered()
    args[1][5] = 1 << 30
    assert "in a process of its own" in GATHER.run(*args, grid=2, block=32).gpu
    assert GATHER.run(*gathered(), grid=2, block=32).on_gpu
