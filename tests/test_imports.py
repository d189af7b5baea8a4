"""The package loads only its model, and still shows every public name."""

import ast
import graphlib
import pickle
import pydoc
import subprocess
import sys
from pathlib import Path

import pytest

import cute_teach as cute

PACKAGE = Path(cute.__file__).parent


def in_new_python(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_a_layout_loads_only_the_model():
    loaded = in_new_python(
        "import sys, cute_teach as cute; cute.Layout((4, 8)); hasattr(cute, '_repr_html_')\n"
        "print(*(name for name in sys.modules if name.startswith('cute_teach.')))"
    )
    assert {name.split(".")[1] for name in loaded} == {"algebra", "tensors"}
    assert len(loaded) + 1 <= 50


def test_kernel_stays_the_decorator_when_its_module_is_imported_first():
    code = "import cute_teach.kernel; print(type(cute_teach.kernel).__name__)"
    assert in_new_python(code) == ["function"]


def test_a_layout_draws_itself_before_the_views_are_loaded():
    code = "import cute_teach as cute; print(*cute.Layout(4)._repr_mimebundle_()[0])"
    assert "image/png" in in_new_python(code)


def test_star_dir_and_help_show_every_name():
    names = {}
    exec("from cute_teach import *", names)
    assert set(names) - {"__builtins__"} == set(cute.__all__) <= set(dir(cute))
    assert {"Layout", "copy", "kernel", "Kernel", "Run", "Finding", "show", "check"} <= set(names)
    assert "find_swizzle(" in pydoc.plain(pydoc.render_doc(cute))


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="make_layuot"):
        _ = cute.make_layuot


def test_values_and_functions_can_be_pickled():
    for value in cute.Layout((4, 8)), cute.coalesce, cute.kernel, cute.Kernel, cute.Run:
        assert pickle.loads(pickle.dumps(value)) == value
    assert pickle.loads(pickle.dumps(cute.make_identity_tensor((2, 2))))(3) == (1, 1)


def test_the_algebra_has_one_import_circle_through_compose():
    imports = {
        path.stem: {
            node.module
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom) and node.level == 1
        }
        for path in (PACKAGE / "algebra").glob("*.py")
    }
    imports["layout"].remove("composition")
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(imports)
