from importlib.util import find_spec

import pytest

from cute_teach.cuda import device

collect_ignore = [] if find_spec("nvidia_cutlass_dsl") else ["test_with_dsl.py"]  # CI has it


@pytest.fixture
def on_hopper(monkeypatch):
    """Pretends that there is a GPU, for what is decided before a launch."""
    monkeypatch.setattr(device, "_probe", lambda: device.Gpu("H100", 90, 232_448))
