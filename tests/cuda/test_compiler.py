"""Real CuTe's verdict with no GPU, the compile cache, and machines with no compiler."""

import re

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.cuda import compiler
from cute_teach.cuda.compiler_process import compiler_process, stop_compiler_process
from cute_teach.cuda.diagnostics import CompileError
from cute_teach.cuda.edited_source import clean_source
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


def test_look_alike_signs_compile_as_the_plain_ones_and_strings_stay():
    def with_line(line):
        return one_vector.cpp(A, 1).replace("  auto first", f"{line}\n  auto first")

    clean = with_line('printf("%d", 3 - 1); printf("\u2212");')
    pasted = with_line('printf(\u201c%d\u201d,\u20033 \u2212 1); printf("\u2212");')
    assert clean_source(pasted) == clean_source(pasted.replace("\n", "\r")) == clean
    assert clean_source('f(\u201chttp://x\u201d, \'"\',\xa0"")') == 'f("http://x", \'"\', "")'
    assert "vprintf" in one_vector.compile(A, 1, source=pasted).ptx


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("using", "#include <stdio.h>\nusing", "line 2 of .*Delete that #include"),
        ("_0{}));", "_0{}))", "line 9 of .*the statement before"),
        ("_1{});\n}", "_1{});", r"line \d+ of .*never closed"),
        ("  auto first", '  asm("movv;");\n  auto first', "your asm statements"),
        ("  auto first", "  void helper(); helper();\n  auto first", "never defined"),
        ("  auto first", "  // \f\u2028\n  oops;\n  auto first", r"line 9 of the C\+\+: oops;"),
        ("  auto first", "  // \0\n  auto first", "Line 8 .* not text"),
        ("  auto first", "  // \ud83d\n  auto first", "Line 8 .* not text"),
    ],
)
def test_a_slip_in_edited_source_is_explained(old, new, words):
    source = one_vector.cpp(A, 1)
    assert old in source
    with pytest.raises(cute.CuteError, match=f"(?s){words}"):
        one_vector.compile(A, 1, source=source.replace(old, new))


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
