"""The processor's hint to fetch memory early, which Numba does not offer."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mapnav_ros.core.arrays import FloatArray


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. For use in kernels; an index out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, in_every_level, of_data = word(0), word(3), word(1)
        builder.call(hint, [address, for_reading, in_every_level, of_data])

    return types.void(array, index), emit


prefetch = cast(Callable[[FloatArray, Any], None], intrinsic(_prefetch))
