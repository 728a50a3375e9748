"""The inner loop of a matrix product, on floats or on bytes packed four to a lane."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from passerby.simd.lanes import INT32, LANES, Lanes, as_lanes, call_llvm, llvm_suffix, primitive, shuffled

FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
# The block of sums that stays in registers: this many rows, by up to this many vectors of channels.
BLOCK, VECTORS = (8, 2) if "+avx512f" in FEATURES else (4, 1)
# AVX2 adds pairs of products in 16 bits, and saturates. Weights this small keep every CPU exact.
LARGEST_WEIGHT = 64


def _vector(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _dot_bytes_256(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    if "+avxvnni" in FEATURES:
        return call_llvm(builder, "llvm.x86.avx512.vpdpbusd.256", sums.type, sums, values, weights)
    operands = (builder.bitcast(operand, _vector(8, 32)) for operand in (values, weights))
    pairs = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", _vector(16, 16), *operands)
    ones = ir.Constant(pairs.type, [1] * 16)
    return builder.add(sums, call_llvm(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, ones))


def _dot_bytes(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    if "+avx512vnni" in FEATURES:
        return call_llvm(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, values, weights)
    if "+avx2" in FEATURES:
        low, high = (
            _dot_bytes_256(builder, *(shuffled(builder, v, v, half) for v in (sums, values, weights)))
            for half in (list(range(8)), list(range(8, LANES)))
        )
        return shuffled(builder, low, high, list(range(LANES)))
    values, weights = (builder.bitcast(operand, _vector(8, 4 * LANES)) for operand in (values, weights))
    shorts = _vector(16, 4 * LANES)
    products = builder.mul(builder.zext(values, shorts), builder.sext(weights, shorts))
    for order in (list(range(0, 4 * LANES, 4)), list(range(2, 4 * LANES, 4))):
        even, odd = (shuffled(builder, products, products, [at + i for at in order]) for i in (0, 1))
        sums = builder.add(sums, builder.sext(builder.add(even, odd), ir.VectorType(INT32, LANES)))
    return sums


def _multiply_add(builder: Any, lanes: Lanes, sums: Any, values: Any, weights: Any) -> Any:
    if isinstance(lanes.dtype, types.Float):
        return call_llvm(builder, f"llvm.fmuladd.{llvm_suffix(lanes)}", sums.type, values, weights, sums)
    return _dot_bytes(builder, sums, values, weights)


@primitive
def block_product(
    _: Any, values: Any, starts: Any, first: Any, taps: Any, weights: Any, channel: Any, vectors: Any
) -> Any:
    """A block of the product of `values[starts[i] + taps[j]]` and `weights[j, channel]`, summed over j.

    The result is a tuple of lanes: BLOCK starts from `first`, for each of `vectors` runs of channels. In
    int32 arrays each element holds four bytes, unsigned in `values` and signed in `weights`. This is the
    hottest loop of all, so it is emitted already unrolled.
    """
    if not isinstance(vectors, types.IntegerLiteral):
        return None
    lanes = Lanes(values.dtype, LANES)
    result = types.UniTuple(lanes, BLOCK * vectors.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, start_table, tap_table, right = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 3, 4)
        )
        vector, index = context.get_value_type(lanes), context.get_value_type(types.intp)

        def at(pointer: Any, offset: Any) -> Any:
            return builder.gep(pointer, [offset], inbounds=True)

        def look_up(table: Any, place: Any) -> Any:
            return builder.zext(builder.load(at(table.data, place)), index)

        rows = [at(left.data, look_up(start_table, builder.add(args[2], index(i)))) for i in range(BLOCK)]
        sums = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in range(len(result))]
        pitch = builder.extract_value(right.shape, 1)
        with cgutils.for_range(builder, tap_table.nitems) as loop:
            tap = look_up(tap_table, loop.index)
            row = builder.bitcast(
                at(right.data, builder.add(builder.mul(loop.index, pitch), args[5])), vector.as_pointer()
            )
            columns = [builder.load(at(row, index(i)), align=4) for i in range(vectors.literal_value)]
            for i in range(BLOCK):
                value = as_lanes(context, builder, builder.load(at(rows[i], tap)), values.dtype, lanes)
                for column, slot in zip(columns, sums[i::BLOCK], strict=True):
                    builder.store(_multiply_add(builder, lanes, builder.load(slot), value, column), slot)
        return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

    return result(values, starts, types.intp, taps, weights, types.intp, vectors), emit


def aligned(values: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector of it straddles two."""
    room = np.empty(values.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
