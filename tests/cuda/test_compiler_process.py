"""Whatever befalls a compile, the learner's process goes on, and nothing is left behind."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sends POSIX signals to NVRTC")

PRELUDE = """
import multiprocessing, os, signal, threading, time
import psutil
from cute_teach import CuteError
from cute_teach.cuda.compiler import compile_source

signal.signal(signal.SIGINT, signal.default_int_handler)
SLOW = "#include <cute/tensor.hpp>"

def compiles(name):
    return name in compile_source(f'extern "C" __global__ void {name}() {{}}', "sm_90").ptx

def interrupt():
    os.killpg(0, signal.SIGINT)  # as Jupyter's stop button does

def kill_compiler():
    psutil.Process().children()[0].kill()

def while_compiling(action):
    def wait_and_act():
        while not any(c.cpu_times().user > 0.4 for c in psutil.Process().children()):
            time.sleep(0.01)
        action()

    threading.Thread(target=wait_and_act, daemon=True).start()
"""


@pytest.fixture
def learner(tmp_path):
    def run(code):
        (temporary := tmp_path / 'a "quoted" földer').mkdir()
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", PRELUDE + textwrap.dedent(code)],
            env=os.environ | {"CUTE_TEACH_CACHE": str(tmp_path), "TMPDIR": str(temporary)},
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )
        assert not done.stderr
        assert not list(temporary.iterdir())
        return done.stdout

    return run


def test_the_stop_button_ends_a_compile_and_nothing_else(learner):
    printed = learner("""
        while_compiling(interrupt)
        try:
            compile_source(SLOW, "sm_90")
        except KeyboardInterrupt:
            print("stopped", compiles("next_one"))
    """)
    assert printed == "stopped True\n"


def test_the_stop_button_spares_an_idle_compiler(learner):
    printed = learner("""
        compiles("first")
        before = psutil.Process().children()
        try:
            interrupt()
            time.sleep(10)
        except KeyboardInterrupt:
            print(compiles("second"), psutil.Process().children() == before)
    """)
    assert printed == "True True\n"


def test_a_compiler_that_is_killed_is_reported_and_replaced(learner):
    printed = learner("""
        while_compiling(kill_compiler)
        try:
            compile_source(SLOW, "sm_90")
        except CuteError as error:
            print(error, compiles("next_one"))
    """)
    assert "status -9" in printed and "lack of memory" in printed and printed.endswith("True\n")


def test_a_swept_folder_an_odd_path_and_a_chatty_python_do_no_harm(learner, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome!', end='', flush=True)")
    printed = learner(f"""
        import glob, shutil, sys
        sys.path.insert(0, {str(tmp_path)!r})
        compiles("first")
        shutil.rmtree(*glob.glob(os.environ["TMPDIR"] + "/*"))
        source = '#include <cute/tensor.hpp>\\nusing namespace cute;\\n'
        source += 'extern "C" __global__ void second() {{}}\\n'
        print("second" in compile_source(source, "sm_90", expect_edits=True).ptx)
    """)
    assert printed == "True\n"


def test_a_forked_process_has_its_own_compiler(learner):
    printed = learner("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # forking beside NumPy's threads
        busy = threading.Thread(target=compile_source, args=(SLOW, "sm_90"))
        busy.start()
        while not any(c.cpu_times().user > 0.4 for c in psutil.Process().children()):
            time.sleep(0.01)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(compiles, ["left", "right"]))
        print(compiles("parent_again"))
        for _ in range(500):  # each of their compilers tidies up once its owner is gone
            if len(os.listdir(os.environ["TMPDIR"])) > 1:
                time.sleep(0.02)
    """)
    assert printed == "[True, True]\nTrue\n"
