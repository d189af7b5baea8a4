"""Real CuTe's verdict with no GPU, the compile cache, and machines with no compiler."""

import re

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.cuda import compiler
from cute_teach.cuda.compiler_process import compiler_process, stop_compiler_process
from cute_teach.cuda.diagnostics import CompileError
from cute_teach.cuda.precompiled import Precompiled
from cute_teach.cuda.toolchain import MissingToolError

atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
A = cute.from_numpy(np.zeros(8, np.float32))
STRIDED = cute.from_numpy(np.zeros(16, np.float32)[::2])


@cute.kernel
def one_vector(A, which):
    first = cute.local_tile(A, (4,), (0,))
    cute.copy(atom, cute.local_tile(A, (4,), (which,)), first)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTE_TEACH_CACHE", str(tmp_path))


def test_ptx_is_summed_up_and_cached(monkeypatch):
    compiled = one_vector.compile(A, 1)
    assert compiled.instructions == {("ld.global", 128): 1, ("st.global", 128): 1}
    assert compiled.lines("ld.global").startswith("ld.global.v")
    monkeypatch.delattr(compiler, "compiler_process")
    assert one_vector.compile(A, 1, arch=90).ptx == compiled.ptx


def test_edited_source_compiles_as_pasted_and_errors_name_their_line():
    source = one_vector.cpp(A, 1)
    pasted = "\ufeff```cpp\n" + source.replace("  ", "\xa0 ").replace("\n", "\r\n") + "```"
    assert one_vector.compile(A, 1, source=pasted).instructions["ld.global", 128] == 1
    with pytest.raises(CompileError, match=r'"frist" is undefined\nAt: line \d+ of the C\+\+'):
        one_vector.compile(A, 1, source=source.replace(", first)", ", frist)"))


def test_a_new_comment_needs_no_compile(monkeypatch):
    original = one_vector.compile(A, 1)

    def commented():
        @cute.kernel
        def one_vector(A, which):
            # The first four.
            first = cute.local_tile(A, (4,), (0,))

            cute.copy(atom, cute.local_tile(A, (4,), (which,)), first)  # one instruction

        return one_vector

    monkeypatch.delattr(compiler, "compiler_process")
    assert commented().compile(A, 1) == original


def test_an_earlier_kernel_changes_neither_the_code_nor_the_errors():
    def body(ptx):
        return re.search(r"\.entry .*", ptx, re.DOTALL)[0]

    def edit(source):
        return compiler.compile_source(source, "sm_90", expect_edits=True)

    plain = one_vector.compile(A, 1).ptx
    stop_compiler_process()
    refused = one_vector.cpp(STRIDED, 1)
    with pytest.raises(CompileError, match=r"vectorize.*\nAt: .*cute::copy\(atom"):
        edit(refused)
    saved = compiler_process()._precompiled
    for number, name in enumerate(["earlier", "one_vector", "one_vector"]):
        edit(one_vector.cpp(A, 2 + number).replace("one_vector", name))
    assert saved._adopted == "void one_vector_kernel"  # NVRTC did save it
    assert len(list(saved._folder.glob("*.pch"))) == 1
    assert body(edit(one_vector.cpp(A, 1)).ptx) == body(plain)
    with pytest.raises(CompileError, match=r"vectorize.*\nAt: .*cute::copy\(atom"):
        compiler.compile_source(refused, "sm_90")
    stop_compiler_process()  # other tests are quicker with plain headers


@pytest.mark.parametrize(
    ("launched", "adopted"),
    [("aaaa", "a..."), ("abcd", "a..."), ("abab", "a..."), ("abccccbb", "a..c...b")],
)
def test_the_kernel_that_is_being_edited_is_adopted(tmp_path, launched, adopted):
    saved, source = Precompiled(tmp_path), one_vector.cpp(A, 1)
    found = (name if saved.adopt(source.replace("one_vector", name)) else "." for name in launched)
    assert "".join(found) == adopted


def test_with_no_compiler_it_says_what_it_needs(monkeypatch):
    def missing():
        raise MissingToolError("Compiling with real CuTe needs NVRTC.")

    monkeypatch.setattr(compiler, "find_toolchain", missing)
    result = one_vector.compile(A, 1)
    assert "needs NVRTC" in str(result) and "needs NVRTC" in result.lines("ld")
    with pytest.raises(MissingToolError):
        _ = result.ptx
    with pytest.raises(cute.CuteError, match="src failed to vectorize"):
        one_vector.compile(STRIDED, 1)


@pytest.mark.parametrize("arch", ["hopper", "sm_90 -G", 9])
def test_a_bad_architecture_is_refused(arch):
    with pytest.raises(cute.CuteError, match="no GPU architecture"):
        one_vector.compile(A, 1, arch=arch)
