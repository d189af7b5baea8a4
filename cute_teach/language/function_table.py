"""Every function of the model, one to a row: where it works, and what is special about it there.

Kernels and `parse` both read this table. `KnownFunction` explains the fields.
"""

from functools import partial

from . import call_actions as actions
from . import call_rules as rules
from . import call_spellings as spellings
from .known_function import KnownFunction

_on_layouts = partial(KnownFunction, layouts_only=True)
_type = partial(KnownFunction, is_type=True)
_kernels_only = partial(KnownFunction, in_parse=False)
_parse_only = partial(KnownFunction, in_kernels=False)
_cells_only = partial(KnownFunction, in_kernels=False, in_parse=False)
_CONVERT_LAYOUT = "Make the tensor with as_position_independent_swizzle_layout(layout)."

ROWS = (
    # Integers and tuples
    KnownFunction("dyn", cpp_name="int", evaluate=rules.dyn),
    KnownFunction("min", evaluate=rules.smallest),
    KnownFunction("max", evaluate=rules.largest),
    _on_layouts("ceil_div", evaluate=rules.ceil_div),
    _on_layouts("crd2idx"),
    _on_layouts("elem_less", evaluate=rules.elem_less),
    _on_layouts("idx2crd"),
    _on_layouts("product_each"),
    # Making layouts
    KnownFunction("Layout", cpp_name="cute::make_layout"),
    _on_layouts("make_identity_layout"),
    _on_layouts("make_layout"),
    _on_layouts("make_layout_like", check=rules.require_no_swizzle),
    _on_layouts("make_ordered_layout"),
    _type("Swizzle"),
    _parse_only("ComposedLayout", instead="Write composition(swizzle, layout)."),
    _parse_only("E"),
    # Modes
    KnownFunction("depth", template_from=1),
    KnownFunction("flatten"),
    KnownFunction("group_modes", template_from=1, check=rules.require_tensor_to_group),
    KnownFunction("rank", template_from=1),
    KnownFunction("shape", template_from=1),
    KnownFunction("size", template_from=1),
    KnownFunction("stride", template_from=1),
    KnownFunction("take", template_from=1),
    _on_layouts("append", check=rules.require_mode_to_add),
    _on_layouts("cosize", template_from=1),
    _on_layouts("get", template_from=1, check=rules.require_mode),
    _on_layouts("group", template_from=1),
    _on_layouts("prepend", check=rules.require_mode_to_add),
    _on_layouts("select", template_from=1),
    # The algebra
    KnownFunction("coalesce"),
    KnownFunction("composition"),
    KnownFunction("filter_zeros"),
    KnownFunction("flat_divide"),
    KnownFunction("logical_divide"),
    KnownFunction("max_common_vector", check=rules.require_all_tensors_or_none),
    KnownFunction("tiled_divide"),
    KnownFunction("zipped_divide"),
    _on_layouts("blocked_product"),
    _on_layouts("complement"),
    _on_layouts("downcast", template_from=1),
    _on_layouts("flat_product"),
    _on_layouts("left_inverse"),
    _on_layouts("logical_product"),
    _on_layouts("raked_product"),
    _on_layouts("right_inverse"),
    _on_layouts("tile_to_shape"),
    _on_layouts("tiled_product"),
    _on_layouts("upcast", template_from=1),
    _on_layouts("zipped_product"),
    # Tensors
    KnownFunction("local_partition"),
    KnownFunction("local_tile"),
    KnownFunction("make_fragment_like"),
    KnownFunction("make_identity_tensor"),
    KnownFunction("make_tensor", write=spellings.make_tensor),
    KnownFunction("make_tensor_like"),
    KnownFunction("recast", template_from=1, evaluate=rules.recast),
    _kernels_only("in_bounds", write=spellings.in_bounds),
    _parse_only(
        "make_gmem_ptr", instead="Pass the pointer as an argument. A tensor's own is A.data()."
    ),
    _parse_only(
        "make_smem_ptr",
        instead="Write cute.shared_memory(T, n). A tensor's own pointer is sA.data().",
    ),
    _cells_only("Tensor", instead="Write cute.make_tensor(pointer, layout)."),
    _cells_only("from_numpy", instead="Call it outside the kernel, and pass the tensor in."),
    # Copies
    KnownFunction("make_tiled_copy"),
    KnownFunction("make_tiled_copy_D"),
    KnownFunction("make_tiled_copy_S"),
    KnownFunction("make_tiled_copy_impl"),
    _type("AutoVectorizingCopyWithAssumedAlignment"),
    _type("Copy_Atom"),
    _type("SM80_CP_ASYNC_CACHEALWAYS"),
    _type("SM80_CP_ASYNC_CACHEALWAYS_ZFILL"),
    _type("SM80_CP_ASYNC_CACHEGLOBAL"),
    _type("SM80_CP_ASYNC_CACHEGLOBAL_ZFILL"),
    _type("UniversalCopy"),
    _cells_only("TiledCopy", instead="Write cute.make_tiled_copy(...)."),
    _kernels_only("clear", act=actions.clear),
    _kernels_only("copy", act=actions.copy),
    _kernels_only("copy_aligned", act=actions.copy),
    _kernels_only("copy_if", act=actions.copy_if),
    _kernels_only("fill", act=actions.fill, write=spellings.fill),
    # MMAs as partitioners
    KnownFunction("make_tiled_copy_A"),
    KnownFunction("make_tiled_copy_B"),
    KnownFunction("make_tiled_copy_C"),
    KnownFunction("make_tiled_mma"),
    _on_layouts("partition_fragment_C"),
    _on_layouts("partition_shape_C"),
    KnownFunction("tile_shape"),
    KnownFunction("tile_size", template_from=1),
    _type("MMA_Atom"),
    _type("UniversalFMA"),
    _cells_only("TiledMMA", instead="Write cute.make_tiled_mma(...)."),
    # Hopper's shared layouts, and TMA
    _type("GMMA.Layout_K_INTER_Atom"),
    _type("GMMA.Layout_K_SW32_Atom"),
    _type("GMMA.Layout_K_SW64_Atom"),
    _type("GMMA.Layout_K_SW128_Atom"),
    _type("GMMA.Layout_MN_INTER_Atom"),
    _type("GMMA.Layout_MN_SW32_Atom"),
    _type("GMMA.Layout_MN_SW64_Atom"),
    _type("GMMA.Layout_MN_SW128_Atom"),
    _on_layouts("as_position_independent_swizzle_layout"),
    _parse_only("as_position_independent_swizzle_tensor", instead=_CONVERT_LAYOUT),
    _parse_only("smem_ptr_flag_bits", is_type=True),
    _parse_only("make_tma_atom", needs_cpp=True),
    _parse_only("make_tma_copy", needs_cpp=True),
    _parse_only("tma_partition", needs_cpp=True),
    # What only a running thread has
    _kernels_only("cp_async_fence", act=actions.cp_async_fence),
    _kernels_only("cp_async_wait", template_from=0, act=actions.cp_async_wait),
    _kernels_only("print_tensor", act=actions.print_tensor),
    _kernels_only("shared_memory", evaluate=rules.shared_memory, write=spellings.shared_memory),
    _kernels_only("syncthreads", cpp_name="__syncthreads", act=actions.syncthreads),
    _kernels_only("thread0", evaluate=rules.thread0),
    # Aids to learning, which C++ lacks
    _cells_only("coords"),
    _cells_only("explain"),
    _cells_only("is_static"),
    _cells_only("offsets"),
    _cells_only("to_cpp"),
    _cells_only("to_python"),
    _cells_only("to_text"),
    # Python's own, which people try in a kernel
    _cells_only("abs", instead="Write max(x, -x)."),
    _cells_only("divmod", instead="Write a // b and a % b."),
    _cells_only("int", instead="Leave it out. To make an integer run-time, write cute.dyn(x)."),
    _cells_only("len", instead="Write cute.size(x) or cute.rank(x)."),
    _cells_only("print", instead="To see a tensor, write: if cute.thread0(): cute.print_tensor(t)"),
)
FUNCTIONS = {row.name.rpartition(".")[2]: row for row in ROWS}  # by the name without a namespace

METHODS = frozenset(
    """compose data get_layoutD_TV get_layoutS_TV get_slice get_thread_slice partition_D
    partition_S retile_D retile_S with_shape
    get_layoutA_TV get_layoutB_TV get_layoutC_TV get_thr_layout_vmnk make_fragment_A
    make_fragment_B make_fragment_C partition_A partition_B partition_C partition_fragment_A
    partition_fragment_B partition_fragment_C get_tma_tensor""".split()  # noqa: SIM905
)
PROPERTIES = frozenset({"layout", "shape", "stride"})  # methods in C++


def row_of(value: object) -> KnownFunction | None:
    row = FUNCTIONS.get(getattr(value, "__name__", ""))
    return row if row and row.function is value else None
