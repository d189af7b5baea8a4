"""The learner's names and comments, made safe for C++."""

import re

_RESERVED = frozenset(
    """alignas alignof and_eq asm auto bitand bitor bool case catch char char8_t char16_t char32_t
    compl concept const const_cast consteval constexpr constinit decltype default delete do double
    dynamic_cast enum explicit export extern false float friend goto inline int long mutable
    namespace new noexcept not_eq nullptr operator or_eq private protected public register
    reinterpret_cast requires short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true typedef typeid typename typeof union unsigned using
    virtual void volatile wchar_t xor xor_eq
    main cute cutlass cuda std threadIdx blockIdx blockDim gridDim warpSize dim3 NULL NDEBUG EOF
    CHAR_BIT offsetof errno linux unix E Int Layout LayoutLeft LayoutRight Shape Stride Swizzle
    Copy_Atom UniversalCopy DefaultCopy composition make_layout make_tuple make_tensor make_gmem_ptr
    make_tiled_copy make_tiled_copy_impl make_tiled_mma MMA_Atom UniversalFMA ComposedLayout
    smem_ptr_flag_bits in_bounds shared_bytes shared_start
    half half2 nv_half nv_half2 nv_bfloat16 nv_bfloat162 va_list CUuuid libraryPropertyType
    MAJOR_VERSION MINOR_VERSION PATCH_LEVEL CUDARTAPI IF_DEVICE_OR_CUDACC NAN INFINITY
    """.split()  # noqa: SIM905
)
_RESERVED_FORMS = re.compile(
    r"_.*|(CUTE|CUDA|CUDART|CCCL|CUTLASS|SM\d+|NV|FP)_.*|(cuda[A-Z]|AutoVectorizing).*"
    r"|.*_(t|MAX|MIN)|(CU|LIBCUDACXX|CUDARTAPI)_.*|U?INT\w+_C|cu\w*Complex"
    r"|(make_)?(u?(char|short|int|long|longlong)|float|double)[1-4](_16a|_32a)?"
)


class Names:
    """Gives each Python name one C++ name, which is the same name wherever that is allowed."""

    def __init__(self, taken: set[str]) -> None:
        self._python = taken
        self._given: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if name not in self._given:
            safe = re.sub(r"[^\w]", "_", name)
            safe = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):04x}", safe)
            safe = "my" + safe if safe.startswith("_") else safe
            while (
                safe in _RESERVED
                or (_RESERVED_FORMS.fullmatch(safe) and not safe.endswith("_"))
                or safe in self._given.values()
                or (safe != name and safe in self._python)
            ):
                safe += "_"
            self._given[name] = safe
        return self._given[name]


def comment(text: str) -> str:
    """One line that stays a comment: a final backslash would swallow the line below."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return "//" + printable.rstrip("\\ ")
