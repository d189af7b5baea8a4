"""A case's Python expression, spelled in C++. It works on the text and never calls the model."""

import ast

_RENAMED = {"float32_t": "float", "float64_t": "double", "bool_t": "bool"}
_TYPES = ("Copy_Atom", "Swizzle", "Universal", "AutoVectorizing", "SM80_", "MMA_Atom", "smem_ptr_")
_POINTERS = {"make_gmem_ptr", "make_smem_ptr"}
# These take all but their first argument as template arguments.
_QUERIES = {"size", "cosize", "rank", "depth", "shape", "stride", "get", "select", "group", "take"}
_OTHERS = {"group_modes", "upcast", "downcast", "recast", "tile_size"}


def in_cpp(python: str) -> str:
    return _value(ast.parse(python, mode="eval").body)


def _value(node: ast.expr) -> str:
    match node:
        case ast.Constant(None):
            return "_"
        case ast.Constant() | ast.UnaryOp():
            return f"Int<{ast.unparse(node)}>{{}}"
        case ast.Tuple(items):
            return f"make_tuple({_values(items)})"
        case ast.Name():
            return _type(node) + "{}"
        case ast.Call(ast.Name("dyn"), [number]):
            return ast.unparse(number)
        case ast.Call(ast.Name(name)) if name.startswith(_TYPES):
            return _type(node) + "{}"
        case ast.Call(ast.Name(name), [element]) if name in _POINTERS:
            return f"{name}<{_type(element)}>(base)"
        case ast.Call(ast.Name(name), arguments):
            kept = 1 if name in _QUERIES | _OTHERS else len(arguments)
            template = f"<{_types(arguments[kept:])}>" if arguments[kept:] else ""
            return f"{name}{template}({_values(arguments[:kept])})"
        case ast.Call(ast.Attribute(ast.Name("GMMA"), name), [element]):
            return f"GMMA::{name}<{_type(element)}>{{}}"
        case ast.Call(ast.Attribute(owner, method), arguments):
            return f"{_value(owner)}.{method}({_values(arguments)})"
        case ast.Call(function, arguments):
            return f"{_value(function)}({_values(arguments)})"
        case ast.Attribute(owner, method):
            return f"{_value(owner)}.{method}()"
    raise ValueError(f"no C++ for {ast.unparse(node)}")


def _type(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return _RENAMED.get(name, name)
        case ast.Tuple(items):
            return _types(items)
        case ast.Call(ast.Name(name), arguments):
            return f"{name}<{_types(arguments)}>"
    return ast.unparse(node)


def _values(nodes: list[ast.expr]) -> str:
    return ", ".join(map(_value, nodes))


def _types(nodes: list[ast.expr]) -> str:
    return ", ".join(map(_type, nodes))
