import pytest

import cute_teach as cute


@pytest.mark.parametrize("indices", [(0, 2), ((0, 2),), ([0, 2],)])
def test_select_takes_its_modes_apart_or_together(indices):
    assert str(cute.select(cute.Layout((2, 3, 4)), *indices)) == "(_2,_4):(_1,_6)"
