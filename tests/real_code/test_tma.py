"""A TMA copy passes to C++ as the value that it models, and its mistakes are found."""

import pytest

from tests.ptx.random_tma import tiles_case


@pytest.mark.gpu
def test_run_launch_and_bench():
    simulated, launched = tiles_case(0), tiles_case(0)
    assert simulated.kernel.run(*simulated.args, **simulated.launch).on_gpu
    launched.kernel.launch(*launched.args, **launched.launch)
    assert launched.digests() == simulated.digests()
    assert launched.kernel.bench(*launched.args, **launched.launch).gbps > 0
