"""Whatever befalls a compile, the learner's process goes on, and nothing is left behind."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from cute_teach.cuda.worker import Worker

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
        while not any(c.cpu_times().user > 0.8 for c in psutil.Process().children()):
            time.sleep(0.01)
        action()

    threading.Thread(target=wait_and_act, daemon=True).start()
"""


@pytest.fixture
def learner(tmp_path):
    def run(code):
        (temporary := tmp_path / 'a "quoted" földer').mkdir()
        (script := tmp_path / "unguarded.py").write_text(PRELUDE + textwrap.dedent(code))
        done = subprocess.run(
            [sys.executable, "-W", "error", script],
            env=os.environ | {"CUTE_TEACH_CACHE": str(tmp_path), "TMPDIR": str(temporary)},
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )
        assert not done.stderr
        deadline = time.monotonic() + 10  # an orphaned worker takes a moment to tidy up
        while any(temporary.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.02)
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
        print(compiles("second"))
    """)
    assert printed == "True\n"


def test_a_forked_process_has_its_own_compiler(learner):
    printed = learner("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # forking beside NumPy's threads
        busy = threading.Thread(target=compile_source, args=(SLOW, "sm_90"))
        busy.start()
        while not any(c.cpu_times().user > 0.8 for c in psutil.Process().children()):
            time.sleep(0.01)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(compiles, ["left", "right"]))
        print(compiles("parent_again"))
    """)
    assert printed == "[True, True]\nTrue\n"


def test_a_compiler_does_not_outlive_a_killed_owner(learner):
    printed = learner("""
        compiles("first")
        print(psutil.Process().children()[0].pid, flush=True)
        while_compiling(lambda: os.kill(os.getpid(), signal.SIGKILL))
        compile_source(SLOW, "sm_90")
    """)
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(printed))
        psutil.wait_procs([child], timeout=1)
        assert child.status() == psutil.STATUS_ZOMBIE


def test_a_worker_returns_raises_and_is_stopped_when_time_is_up():
    worker = Worker()
    assert worker.call(os.getppid) == os.getpid()
    with pytest.raises(ZeroDivisionError):
        worker.call(partial(divmod, 1, 0))
    assert worker.usable
    with pytest.raises(TimeoutError):
        worker.call(partial(time.sleep, 60), timeout=0.05)
    assert not worker.usable and not worker.folder.exists()
