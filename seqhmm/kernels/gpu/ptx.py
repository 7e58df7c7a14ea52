"""Instructions that numba-cuda has no function for. A pair is two float16 in one uint32."""

from typing import Any

from llvmlite import ir
from numba.cuda import types
from numba.cuda.extending import intrinsic

QUAD = 4  # the 32-bit values of the widest load

_WORD = ir.IntType(32)
_PAIR_OF_ONES = "0x3c003c00"


def _instruction(text: str) -> Any:
    """Make a function of two uint32 from its PTX."""

    @intrinsic
    def call(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.asm(ir.FunctionType(_WORD, [_WORD, _WORD]), text, "=r,r,r", arguments, False)

        return types.uint32(types.uint32, types.uint32), emit

    return call


sum_or_zero = _instruction(f"{{.reg .b32 ones; mov.b32 ones, {_PAIR_OF_ONES}; fma.rn.relu.f16x2 $0, $1, ones, $2;}}")
"""Add two pairs, and raise what is negative to 0."""

larger = _instruction("max.f16x2 $0, $1, $2;")
"""Give the maxima of two pairs."""

high_then_low = _instruction("prmt.b32 $0, $1, $2, 0x5432;")
"""Pair the high half of the first with the low half of the second."""


@intrinsic
def low_as_integer(_: Any, pair: Any) -> Any:
    """Convert the low half of a pair. Infinity becomes the highest int32."""
    text = "{.reg .b16 low, high; mov.b32 {low, high}, $1; cvt.rni.s32.f16 $0, low;}"

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.asm(ir.FunctionType(_WORD, [_WORD]), text, "=r,r", arguments, False)

    return types.int32(types.uint32), emit


@intrinsic
def load_quad(_: Any, array: Any, index: Any) -> Any:
    """Load as a tuple the QUAD values from `index` on, which is a multiple of QUAD, of a flat array."""
    quad = types.UniTuple(array.dtype, QUAD)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        vector_type = ir.VectorType(context.get_data_type(array.dtype), QUAD)
        vector = builder.load(builder.bitcast(first, vector_type.as_pointer()), align=4 * QUAD)
        return context.make_tuple(builder, quad, [builder.extract_element(vector, _WORD(i)) for i in range(QUAD)])

    return quad(array, types.int64), emit
