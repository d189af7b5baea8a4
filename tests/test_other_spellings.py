import re

import pytest

import cute_teach as cute
from cute_teach.other_spellings import _POINTERS


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("make_shape", "a plain tuple"),
        ("_8", "a plain int"),
        ("make_tiled_copy_tv", "cute.make_tiled_copy("),
        ("Float32", "cute.float32_t"),
        ("Layout_K_SW128_Atom", "cute.GMMA.Layout_K_SW128_Atom("),
        ("make_layuot", "cute.make_layout?"),
    ],
)
def test_another_spelling_points_to_ours(name, ours):
    with pytest.raises(AttributeError, match=re.escape(ours)):
        getattr(cute, name)


def test_each_pointer_leads_from_a_name_we_lack_to_one_we_have():
    assert not [name for name in cute.__all__ for x in _POINTERS if re.fullmatch(x, name)]
    advised = re.findall(r"cute\.(\w+)\b(?!\\)", " ".join(_POINTERS.values()))
    assert set(advised) <= set(cute.__all__)
