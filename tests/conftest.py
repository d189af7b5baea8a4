import pytest


@pytest.fixture(params=["simulate", pytest.param("run", marks=pytest.mark.gpu)])
def go(request):
    """Runs a kernel. On a GPU the run has also compared every defined byte."""

    def call(kernel, *args, block, grid=1):
        run = getattr(kernel, request.param)(*args, grid=grid, block=block)
        assert run.on_gpu == (request.param == "run")
        return run

    return call
