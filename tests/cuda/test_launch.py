"""Launching on a GPU, and what is said where that can't be done."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.cuda import comparison, device, job, launch, timing
from cute_teach.cuda.device import Gpu, GpuLimitError

load = cute.make_tiled_copy(
    cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), cute.float32_t),
    cute.Layout((16, 8), (8, 1)),
    cute.Layout((1, 4)),
)
tile = cute.composition(cute.Swizzle(3, 2, 3), cute.Layout((32, 32), (32, 1)))


@cute.kernel
def stage(A, B):
    block = (cute.blockIdx.x, cute.blockIdx.y)
    gA = cute.local_tile(A, (32, 32), block)
    gB = cute.local_tile(B, (32, 32), block)
    sA = cute.make_tensor(cute.shared_memory(cute.float32_t, 1024), tile)
    mine = load.get_slice(cute.threadIdx.x)
    cute.copy(load, mine.partition_S(gA), mine.partition_D(sA))
    cute.cp_async_fence()
    cute.cp_async_wait(0)
    cute.syncthreads()
    cute.copy_aligned(mine.partition_S(sA), mine.partition_D(gB))


@cute.kernel
def reverse(A, B, spare):
    sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 32 + spare), (32 + spare,))
    sA[spare + cute.threadIdx.x] = A[cute.threadIdx.x]
    cute.syncthreads()
    B[cute.threadIdx.x] = sA[spare + 31 - cute.threadIdx.x]


def matrices(xp=np, columns=64):
    a = xp.arange(64 * columns, dtype=np.float32).reshape(64, columns)[:, :64]
    b = xp.zeros((64, 64), np.float32)
    return a, b, (cute.from_numpy(a), cute.from_numpy(b))


def vectors():
    a, b = np.arange(32, dtype=np.int32), np.zeros(32, np.int32)
    return b, cute.from_numpy(a), cute.from_numpy(b)


@pytest.mark.gpu
def test_run_compares_the_gpu_with_the_simulation():
    a, b, args = matrices()
    run = stage.run(*args, grid=(2, 2), block=128)
    assert run.on_gpu and "all 16,384 bytes of output equal the simulation" in str(run)
    assert (a == b).all()


@pytest.mark.gpu
@pytest.mark.parametrize("call", ["simulate", "run", "launch"])
@pytest.mark.parametrize("library", ["numpy", "cupy"])
def test_numpy_and_cupy_views(call, library):
    a, b, args = matrices(pytest.importorskip(library), columns=72)
    getattr(stage, call)(*args, grid=(2, 2), block=128)
    assert (a == b).all()


@pytest.mark.parametrize("library", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_indexing_a_tensor_touches_only_those_elements(library):
    array = pytest.importorskip(library).arange(48, dtype=np.uint8).reshape(6, 8)
    tensor = cute.from_numpy(array[1:, ::2])
    tensor[2, None] = [100, 101, 102, 103]
    nibbles = cute.make_tensor(cute.make_gmem_ptr(cute.uint4_t, array), cute.Layout(96))
    nibbles[35] = 15
    expected = np.arange(48).reshape(6, 8)
    expected[3, ::2], expected[2, 1] = [100, 101, 102, 103], 0xF1
    assert array.tolist() == expected.tolist()
    assert (tensor[4, 3], nibbles[34], nibbles[35]) == (46, 1, 15)


@pytest.mark.gpu
def test_a_faulting_kernel_leaves_the_next_launch_working():
    _, b, askew = matrices(columns=65)
    with pytest.raises(cute.CuteError, match="misaligned at line"):
        stage.launch(*askew, grid=(2, 2), block=128)
    assert not b.any()
    assert "faulted: cudaErrorMisalignedAddress" in stage.run(*askew, grid=(2, 2), block=128).gpu
    a, b, args = matrices()
    stage.launch(*args, grid=(2, 2), block=128)
    assert (a == b).all()


@pytest.mark.gpu
def test_edited_cpp_launches_and_prints_but_may_not_fault(capsys):
    b, A, B = vectors()
    source = reverse.cpp(A, B, 0)
    edited = source.replace("__syncthreads();", '__syncthreads(); if (thread0()) print("hello");')
    reverse.launch(A, B, 0, block=32, source=edited.replace("Int<31>{}) - ", "_0{}) + "))
    assert capsys.readouterr().out == "hello"
    assert sorted(b) == list(range(32))
    before = b.copy()
    with pytest.raises(cute.CuteError, match="would fault"):
        wild = source.replace("B(int(threadIdx.x))", "B(int(threadIdx.x) << 26)")
        reverse.launch(A, B, 0, block=32, source=wild)
    with pytest.raises(cute.CuteError, match="no longer has the function"):
        reverse.launch(A, B, 0, block=32, source=source.replace("reverse_kernel", "other"))
    assert (b == before).all()
    reverse.launch(A, B, 0, block=32)
    assert b.tolist() == list(range(31, -1, -1))


@pytest.mark.gpu
@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "float16", "int32", "float32", "float64"]
)
def test_print_tensor_reaches_the_cell_as_the_simulator_prints_it(dtype, capsys):
    @cute.kernel
    def show(A):
        if cute.thread0():
            cute.print_tensor(A)

    A = cute.from_numpy(np.arange(12).reshape(2, 3, 2).astype(dtype))
    show.simulate(A, block=32)
    simulated = capsys.readouterr().out.splitlines()
    show.launch(A, block=32)
    assert capsys.readouterr().out.splitlines()[1:] == simulated[1:] != []


@pytest.mark.gpu
def test_more_than_48_kb_of_shared_memory():
    b, A, B = vectors()
    assert reverse.run(A, B, 15_000, block=32).on_gpu
    assert b[0] == 31


@pytest.mark.gpu
def test_bench_measures_and_leaves_the_arrays_alone():
    _, b, args = matrices()
    found = stage.bench(*args, grid=(2, 2), block=128)
    assert not found.recorded and "measured now" in str(found)
    assert found.gbps * found.microseconds == pytest.approx(2 * b.nbytes / 1000)
    assert not b.any()


@pytest.mark.gpu
def test_timing_leaves_out_pythons_own_time():
    import cupy

    array = cupy.zeros(32)

    def slow_to_queue():
        time.sleep(1e-4)
        cupy.negative(array, out=array)

    assert timing.median_seconds(slow_to_queue)[0] < 5e-5


@pytest.mark.gpu
def test_bench_takes_only_the_arrays_memory_and_goes_on_without_it(monkeypatch):
    from cupy.cuda import runtime

    taken, freed, malloc, free = [], [], runtime.malloc, runtime.free
    monkeypatch.setattr(runtime, "malloc", lambda size: taken.append(size) or malloc(size))
    monkeypatch.setattr(runtime, "free", lambda address: freed.append(free(address)))
    _, b, args = matrices()
    stage.bench(*args, grid=(2, 2), block=128)
    assert taken == [2 * b.nbytes] and len(freed) == 1
    monkeypatch.setattr(runtime, "malloc", lambda size: malloc(1 << 45))
    assert "free memory" in stage.bench(*args, grid=(2, 2), block=128).obstacle
    assert stage.run(*args, grid=(2, 2), block=128).on_gpu


@pytest.mark.gpu
def test_a_result_comes_back_to_an_array_that_had_to_be_copied(monkeypatch):
    import cupy

    a, b, args = matrices(cupy)
    monkeypatch.setattr(cupy, "asarray", cupy.copy)  # as it does for an array on another device
    stage.launch(*args, grid=(2, 2), block=128)
    assert (a.get() == b.get()).all()


def test_a_parameter_in_pieces_is_one_value_with_its_pointers_in_place():
    value = launch._value([b"four", b"more", (1, 8)], [0x1000, 0x2000])
    assert value.size == 1 and value.tobytes() == b"fourmore" + (0x2008).to_bytes(8, "little")


def test_only_a_lack_of_memory_is_reported_as_one():
    for status, expected in (2, GpuLimitError), (700, RuntimeError):
        error = RuntimeError()
        error.status = status
        with pytest.raises(expected), launch.reporting_full_memory():
            raise error


def test_a_safe_verdict_lasts_only_as_long_as_the_checks(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTE_TEACH_CACHE", str(tmp_path))
    checked = job.Job(reverse.simulate(*vectors()[1:], 0, block=32).work)
    assert checked.require_safe() == 256
    monkeypatch.setattr(job, "preflight", lambda _: ([SimpleNamespace(kind="", message="")], 0))
    assert checked.require_safe() == 256
    monkeypatch.setattr(job, "package_digest", lambda: "the next version")
    with pytest.raises(cute.CuteError, match="would fault"):
        checked.require_safe()


@pytest.fixture
def pretend(monkeypatch):
    return lambda found: monkeypatch.setattr(device, "_probe", lambda: found)


def test_without_a_gpu_run_says_so_and_launch_names_the_cause(pretend):
    pretend("This machine has no NVIDIA driver.")
    a, b, args = matrices()
    run = stage.run(*args, grid=(2, 2), block=128)
    assert (a == b).all() and not run.on_gpu
    assert str(run).splitlines()[-1].startswith("GPU: not launched")
    with pytest.raises(cute.CuteError, match="no NVIDIA driver"):
        stage.launch(*args, grid=(2, 2), block=128)
    found = stage.bench(*args, grid=(2, 2), block=128)
    assert found.gbps is None and "no figure was recorded" in str(found)


def test_a_gpu_too_old_or_too_small_is_named(pretend):
    pretend(Gpu("Tesla T4", 75, 65536))
    a, b, args = matrices()
    with pytest.raises(cute.CuteError, match=r"Tesla T4 \(sm_75\) is too old for cp.async"):
        stage.launch(*args, grid=(2, 2), block=128)
    assert "too old for cp.async" in stage.run(*args, grid=(2, 2), block=128).gpu
    assert (a == b).all()
    assert "too old for cp.async" in stage.bench(*args, grid=(2, 2), block=128).obstacle
    with pytest.raises(cute.CuteError, match=r"too old for cp\.async"):
        stage.compile(*args, arch="sm_75")
    with pytest.raises(cute.CuteError, match="80,128 bytes of shared memory, and this Tesla T4"):
        reverse.launch(*vectors()[1:], 20_000, block=32)
    with pytest.raises(cute.CuteError, match="no GPU gives a block more"):
        reverse.simulate(*vectors()[1:], 100_000, block=32)


def test_a_gpu_that_disagrees_is_an_error():
    b, A, B = vectors()
    run = reverse.simulate(A, B, 0, block=32)
    results = {buffer: buffer.download() for buffer in run.inputs}
    assert "all 128 bytes" in comparison._compare(run, results)
    list(results.values())[1][5] ^= 1
    with pytest.raises(comparison.MismatchError, match="1 byte of B, first at byte 5"):
        comparison._compare(run, results)
    assert b[0] == 31
