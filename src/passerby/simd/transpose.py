"""Sixteen records of sixteen values each become sixteen vectors, with a record in each lane."""

from typing import Any

from numba import types

from passerby.simd.lanes import INT32, LANES, primitive, shuffled


@primitive
def transpose(_: Any, square: Any, first: Any) -> Any:
    """Transpose, in place, the 16 vectors that start at `square[first]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.gep(args[0], [args[1]])
        places = [builder.gep(start, [INT32(row)]) for row in range(LANES)]
        rows = [builder.load(place) for place in places]
        # Swap the off-diagonal halves of ever larger squares. Each swap is a shuffle that every CPU has.
        for bit in (1, 2, 4, 8):
            low = [LANES + i - bit if i & bit else i for i in range(LANES)]
            high = [LANES + i if i & bit else i + bit for i in range(LANES)]
            rows = [
                shuffled(builder, rows[row & ~bit], rows[row | bit], high if row & bit else low)
                for row in range(LANES)
            ]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place)

    return types.void(square, types.intp), emit
