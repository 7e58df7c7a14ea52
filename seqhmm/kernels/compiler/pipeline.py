"""numba's compiler without the work that kernels have no use for, since a user's first run waits for it."""

import gc
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class KernelCompiler(Compiler):
    """The compiler of a kernel."""

    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # most of the compiler's many objects live until it ends, so collecting only slows it
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _PartLibrary(JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, where it is optimised in full and becomes machine code.

    The passes on single functions still run here: without them SSV's loop is not unrolled, and is a sixth slower.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class PartCompiler(Compiler):
    """The compiler of a part of a kernel. It stops at LLVM code."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _PartLibrary(context.codegen(), function.__qualname__)
        compiled = super().compile_extra(function)
        # Callers find the code by its entry point, for which numba takes any built-in function that no other code has.
        entry_point = object().__sizeof__
        context.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)


def ignore_literals(dispatcher: Any) -> None:
    """Compile a function once for all the constants that kernels pass it, where numba would for each of them.

    numba takes even a counter that starts at 0 for a constant at first. LLVM sees the values once a call is inlined.
    """
    template_for = dispatcher.get_call_template

    def get_call_template(arguments: Any, keywords: Any) -> Any:
        plain_keywords = {name: types.unliteral(argument) for name, argument in dict(keywords).items()}
        return template_for(tuple(map(types.unliteral, arguments)), plain_keywords)

    dispatcher.get_call_template = get_call_template
