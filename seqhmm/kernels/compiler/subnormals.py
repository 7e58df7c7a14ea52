"""Having the processor take subnormal numbers for zero."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from seqhmm.kernels.compiler.intrinsics import I32, I64, call, operation

FLUSH_SUBNORMALS = 0x8040  # the flags FTZ and DAZ of x86


@operation(lambda flags: types.int64)
def set_subnormal_flags(context: Any, builder: Any, signature: Any, flags: Any) -> Any:
    """Set this thread's FLUSH_SUBNORMALS flags, and return the old ones, which the caller must restore.

    Many x86 processors take a hundred times as long over a subnormal number. Elsewhere this does nothing.
    """
    if not builder.module.triple.startswith("x86_64"):
        return flags
    control = cgutils.alloca_once(builder, I32)
    address = builder.bitcast(control, cgutils.voidptr_t)
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), address)
    old = builder.load(control)
    builder.store(builder.or_(builder.and_(old, I32(~FLUSH_SUBNORMALS)), builder.trunc(flags, I32)), control)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), address)
    return builder.zext(builder.and_(old, I32(FLUSH_SUBNORMALS)), I64)
