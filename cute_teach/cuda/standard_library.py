"""NVRTC has no standard library, so CUDA's own `cuda::std` stands in for it."""

import re
from pathlib import Path

from .cache import digest, keep, path_for
from .toolchain import find_toolchain

_AS_IN_CUDA = """array atomic bit cassert cfloat climits cmath complex cstddef cstdint cstdlib
cstring functional initializer_list limits numeric optional tuple type_traits utility
""".split()  # noqa: SIM905
_STAND_INS = {
    **{name: f"#include <cuda/std/{name}>\n" for name in _AS_IN_CUDA},
    **{f"{c}.h": f"#include <c{c}>\n" for c in ("assert", "float", "limits", "stdint", "stddef")},
    **dict.fromkeys(("cstdio", "stdio.h", "stdlib.h", "math.h", "string.h", "algorithm"), ""),
}
# Host code gets these through other headers, so many files use them without an #include.
_PRELUDE = """\
#include <cuda/std/array>
#include <cuda/std/cfloat>
#include <cuda/std/climits>
#include <cuda/std/cmath>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#include <cuda/std/__algorithm_>
namespace std { using namespace ::cuda::std; using ::printf; }
namespace std_without_math {
using std::array, std::pair, std::swap, std::move, std::forward, std::declval, std::numeric_limits,
    std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same,
    std::is_same_v, std::min, std::max;
}
"""
_DEFINED_AGAIN_BY_CUTLASS = "FP_NAN", "FP_INFINITE", "FP_ZERO", "FP_SUBNORMAL", "FP_NORMAL"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^">\n]+)[">]', re.MULTILINE)
_FOR_HOSTS = re.compile(
    r"(thrust/|cutlass/util/|cutlass/cluster_launch).*|cuda(_runtime(_api)?|_profiler_api)?\.h"
)


def prelude(with_cute: bool) -> str:
    """What comes before a source. It is always one of two, so NVRTC precompiles each only once."""
    if with_cute:
        return "#include <cute/tensor.hpp>\n" + _PRELUDE
    return _PRELUDE + "".join(f"#undef {name}\n" for name in _DEFINED_AGAIN_BY_CUTLASS)


def standard_headers() -> Path:
    """A folder with a header for each of the standard's that device code has a use for."""
    folder = path_for(f"standard-{digest(_STAND_INS)}").absolute()
    for name, text in _STAND_INS.items():
        if not (folder / name).exists():
            keep(folder / name, text.encode())
    return folder


def for_nvrtc(source: str) -> str:
    """Drop each #include of a library that only a host has, such as <iostream> or Thrust.

    `using namespace std` gets fewer names, since its `sqrt` and CUDA's own would be ambiguous.
    """
    source = re.sub(r"\b(using\s+namespace\s+std)\b(?=\s*;)", r"\1_without_math", source)
    folders = Path.cwd(), *find_toolchain().includes

    def unless_for_hosts(found: re.Match[str]) -> str:
        bracket, name = found.groups()
        exists = name in _STAND_INS or any((folder / name).is_file() for folder in folders)
        must_exist = bracket == '"' or name.startswith(("cute/", "cutlass/"))
        return found[0] if (exists or must_exist) and not _FOR_HOSTS.fullmatch(name) else ""

    return _INCLUDE.sub(unless_for_hosts, source)
