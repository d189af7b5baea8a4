import pytest


@pytest.fixture(params=["simulate", pytest.param("run", marks=pytest.mark.gpu)])
def go(request):
    """Runs a kernel. On a GPU the run has also compared every defined byte."""

    def call(kernel, *args, **launch):
        run = getattr(kernel, request.param)(*args, **launch)
        assert run.on_gpu == (request.param == "run")
        return run

    return call
