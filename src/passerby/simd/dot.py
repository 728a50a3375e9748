"""The inner loop of a matrix product, on bytes packed four to a lane."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from passerby.simd.jit import FEATURES, TARGET
from passerby.simd.lanes import LANES, Lanes, as_lanes, primitive
from passerby.simd.products import instructions_for

_INSTRUCTIONS = instructions_for(*TARGET)
# The block of sums that stays in registers: this many rows, by up to this many vectors of channels.
BLOCK, VECTORS = (8, 2) if "+avx512f" in FEATURES else (6 if "+avx2" in FEATURES else 4, 1)
# AVX2 adds pairs of products in 16 bits, and saturates. Weights this small keep every CPU exact.
LARGEST_WEIGHT = 64
# Widening those pairs costs it as much as the products do. So it first adds up a run of taps, which is exact
# too where their weights of one sign total this much at most. Few weights are large, so that costs little.
RUN, LARGEST_RUN = 4, 128
_SIGN_BITS = -0x7F7F7F80  # 0x80 in each byte


def run_peaks(weights: np.ndarray) -> np.ndarray:
    """For each channel of (inputs, channels) weights, the most that those of one sign add up to in a run."""
    pairs = weights.reshape(-1, RUN, 2, 2, weights.shape[-1]).astype(np.float32)
    return np.maximum(*(part.clip(0).sum(axis=(1, 3)).max(axis=(0, 1)) for part in (pairs, -pairs)))


@primitive
def block_product(
    _: Any, values: Any, starts: Any, first: Any, taps: Any, weights: Any, vectors: Any, in_runs: Any
) -> Any:
    """A block of the product of `values[starts[i] + taps[j]]` and a panel of `weights`, summed over j.

    The panel holds `vectors` lanes of channels for each tap, and the result holds BLOCK starts from `first`
    for each of those. Each element is four bytes, unsigned in `values` and signed in `weights`. `in_runs`
    promises that each RUN of taps are neighbours, with `run_peaks` of at most LARGEST_RUN. This is the
    hottest loop of all, so it is emitted already unrolled.
    """
    if not isinstance(vectors, types.IntegerLiteral):
        return None
    lanes, width = Lanes(values.dtype, LANES), vectors.literal_value
    result = types.UniTuple(lanes, BLOCK * width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, start_table, tap_table, right = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 3, 4)
        )
        vector, index = context.get_value_type(lanes), context.get_value_type(types.intp)

        def at(pointer: Any, offset: Any) -> Any:
            return builder.gep(pointer, [offset], inbounds=True)

        def look_up(table: Any, place: Any) -> Any:
            return builder.zext(builder.load(at(table.data, place)), index)

        def broadcast(pointer: Any) -> Any:
            return as_lanes(context, builder, builder.load(pointer), values.dtype, lanes)

        rows = [at(left.data, look_up(start_table, builder.add(args[2], index(i)))) for i in range(BLOCK)]
        # Signed, each value is 128 too low. A further row of zeros is just as low, and is taken off the rest.
        signed, zeros = _INSTRUCTIONS.signed, ir.Constant(vector, None)
        sums = [
            [cgutils.alloca_once_value(builder, zeros) for _ in range(width)] for _ in range(BLOCK + signed)
        ]

        def sum_up(run: int) -> None:
            with cgutils.for_range_slice(builder, index(0), tap_table.nitems, index(run)) as (place, _):
                tap = look_up(tap_table, place)
                panel = at(builder.bitcast(right.data, vector.as_pointer()), builder.mul(place, index(width)))
                columns = [builder.load(at(panel, index(i)), align=4) for i in range(run * width)]
                for i, slots in enumerate(sums):
                    own = [
                        broadcast(at(at(rows[i], tap), index(step))) if i < BLOCK else zeros
                        for step in range(run)
                    ]
                    own = (
                        [builder.xor(each, ir.Constant(vector, _SIGN_BITS)) for each in own]
                        if signed
                        else own
                    )
                    for column, slot in enumerate(slots):
                        pairs = list(zip(own, columns[column::width], strict=True))
                        builder.store(_INSTRUCTIONS.added(builder, builder.load(slot), pairs), slot)

        if _INSTRUCTIONS.in_runs:
            with builder.if_else(args[6]) as branches:
                for branch, run in zip(branches, (RUN, 1), strict=True):
                    with branch:
                        sum_up(run)
        else:
            sum_up(1)
        totals = []
        for column in range(width):
            shortfall = builder.load(sums[BLOCK][column]) if signed else zeros
            totals += [builder.sub(builder.load(slots[column]), shortfall) for slots in sums[:BLOCK]]
        return context.make_tuple(builder, result, totals)

    return result(values, starts, types.intp, taps, weights, vectors, types.boolean), emit
