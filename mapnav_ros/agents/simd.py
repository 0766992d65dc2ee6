"""A matrix-vector product that stays in vector registers, which Numba's loops do not."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mapnav_ros.core.arrays import FloatArray

WIDTH = 32
# Independent sums, so that one multiply-add need not wait for the last.
_CHAINS = 4


def aligned_zeros(*shape: int) -> FloatArray:
    """float32 zeros that start on a cache line."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _affine(_: Any, out: Any, bias: Any, inputs: Any, weights: Any, rectify: Any) -> Any:
    """out = bias + inputs @ weights, then relu if `rectify`. For use in kernels; checks no sizes.

    Args:
        out, bias: [N], N a multiple of WIDTH.
        inputs: [M], M a multiple of 4.
        weights: M x N numbers, row by row. All are contiguous float32.
    """
    if any(array.dtype != types.float32 or array.layout != "C" for array in (out, bias, inputs, weights)):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, bias, inputs, weights = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], args[:4], strict=True)
        )
        vector = ir.VectorType(ir.FloatType(), WIDTH)
        zeros, lanes = ir.Constant(vector, None), ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
        index, flags = out.nitems.type, ("contract", "nsz")

        def block(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        sums = [cgutils.alloca_once(builder, vector) for _ in range(_CHAINS)]
        with cgutils.for_range_slice(builder, index(0), out.nitems, index(WIDTH)) as (column, _):
            for chain, total in enumerate(sums):
                builder.store(zeros if chain else builder.load(block(bias, column), align=4), total)
            with cgutils.for_range_slice(builder, index(0), inputs.nitems, index(_CHAINS)) as (first, _):
                for chain, total in enumerate(sums):
                    row = builder.add(first, index(chain))
                    number = builder.load(builder.gep(inputs.data, [row]))
                    scalar = builder.insert_element(zeros, number, index(0))
                    offset = builder.add(builder.mul(row, out.nitems), column)
                    line = builder.load(block(weights, offset), align=4)
                    product = builder.fmul(builder.shuffle_vector(scalar, zeros, lanes), line, flags=flags)
                    builder.store(builder.fadd(builder.load(total), product, flags=flags), total)
            a, b, c, d = map(builder.load, sums)
            result = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
            rectified = builder.select(builder.fcmp_ordered(">", result, zeros), result, zeros)
            builder.store(builder.select(args[4], rectified, result), block(out, column), align=4)

    return types.void(out, bias, inputs, weights, types.boolean), emit


affine = cast(Callable[[FloatArray, FloatArray, FloatArray, FloatArray, bool], None], intrinsic(_affine))
