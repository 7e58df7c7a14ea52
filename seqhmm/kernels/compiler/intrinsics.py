"""Giving kernels an operation that is written in LLVM IR."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

I32, I64 = ir.IntType(32), ir.IntType(64)


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from `result(*argument types)` and `emit(context, builder, signature, *values)`."""

    def register(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(context, builder, signature, *values)

        def typed(*arguments: Any) -> Any:
            return result(*arguments)(*arguments), lower

        definition: Any = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            3: lambda _, a, b, c: typed(a, b, c),
        }[result.__code__.co_argcount]
        definition.__name__ = emit.__name__
        return intrinsic(prefer_literal=True)(definition)

    return register


def call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """Emit a call to one of LLVM's own functions."""
    function_type = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), values, **flags)
