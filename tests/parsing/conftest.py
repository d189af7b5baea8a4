import pytest

from cute_teach.cuda.toolchain import MissingToolError


@pytest.fixture(autouse=True)
def no_compiler(request, monkeypatch):
    """The built-in reader stands alone, except in the tests of real CuTe."""

    def missing():
        raise MissingToolError("Compiling with real CuTe needs NVRTC, which this Python lacks.")

    if "compiler" not in request.fixturenames:
        monkeypatch.setattr("cute_teach.parsing.compiled.confinement.find_toolchain", missing)


@pytest.fixture
def compiler():
    """Asking for this leaves NVRTC in reach."""
