"""Matrices whose entries are lanes, so that textbook loops work on many matrices at once.

`grid[i, j]` holds entry (i, j) of every matrix in a block. Indices are not checked and may not be negative.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from passerby.simd.jit import FEATURES, inline
from passerby.simd.lanes import (
    Lanes,
    address,
    interleave_high,
    interleave_low,
    load,
    primitive,
    registers,
    store,
)

# Two of the widest registers an entry: the work on one fills the waits in the other. Any more would spill.
ENTRY_BYTES = 128 if "+avx512f" in FEATURES else 64
_TILE = 8


class Grid(types.Type):
    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes
        super().__init__(f"grid({lanes})")


@register_model(Grid)
class _GridModel(models.StructModel):
    def __init__(self, manager: Any, kind: Grid) -> None:
        super().__init__(manager, kind, [("data", types.CPointer(kind.lanes)), ("row_step", types.intp)])


@primitive
def grid(_: Any, memory: Any, offset: Any, row_step: Any, entry_bytes: Any) -> Any:
    """A view of `memory` from element `offset`, with rows `row_step` entries apart."""
    if not isinstance(entry_bytes, types.IntegerLiteral):
        return None
    kind = Grid(Lanes(memory.dtype, entry_bytes.literal_value * 8 // memory.dtype.bitwidth))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        made = cgutils.create_struct_proxy(kind)(context, builder)
        made.data = address(context, builder, signature, args, context.get_value_type(kind.lanes))
        made.row_step = args[2]
        return made._getvalue()

    return kind(memory, types.intp, types.intp, entry_bytes), emit


def _entry(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=args[0])
    offset = builder.add(builder.mul(args[1], matrix.row_step), args[2])
    return builder.gep(matrix.data, [offset], inbounds=True)


@intrinsic
def _get(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_entry(context, builder, signature, args), align=1)

    return matrix.lanes(matrix, types.intp, types.intp), emit


@intrinsic
def _set(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _entry(context, builder, signature, args), align=1)

    return types.void(matrix, types.intp, types.intp, matrix.lanes), emit


@intrinsic
def zero_entry(_: Any, matrix: Any) -> Any:
    return matrix.lanes(matrix), lambda context, *_: context.get_constant_null(matrix.lanes)


@overload(operator.getitem, jit_options={"forceinline": True})
def _getitem(matrix: Any, index: Any) -> Any:
    def implementation(matrix: Any, index: Any) -> Any:
        return _get(matrix, index[0], index[1])

    return implementation if isinstance(matrix, Grid) else None


@overload(operator.setitem, jit_options={"forceinline": True})
def _setitem(matrix: Any, index: Any, value: Any) -> Any:
    def implementation(matrix: Any, index: Any, value: Any) -> None:
        _set(matrix, index[0], index[1], value)

    return implementation if isinstance(matrix, Grid) else None


@inline
def _transpose_tile(rows: Any, spare: Any) -> None:
    for _ in range(3):
        for i in range(_TILE // 2):
            spare[2 * i] = interleave_low(rows[i], rows[i + _TILE // 2])
            spare[2 * i + 1] = interleave_high(rows[i], rows[i + _TILE // 2])
        for i in range(_TILE):
            rows[i] = spare[i]


@inline
def gather(table: Any, rows: Any, first: int, memory: Any, offset: int) -> None:
    """Load the grid at `offset` with `table[rows[first + lane]]`. The last row fills any spare lanes."""
    width, length = ENTRY_BYTES // memory.itemsize, table.shape[1]
    starts = registers(length, _TILE)
    tile, spare = registers(load(memory, 0, _TILE), _TILE), registers(load(memory, 0, _TILE), _TILE)
    for lane in range(0, width, _TILE):
        for i in range(_TILE):
            starts[i] = rows[min(first + lane + i, len(rows) - 1)] * length
        for column in range(0, length - _TILE + 1, _TILE):
            for i in range(_TILE):
                tile[i] = load(table, starts[i] + column, _TILE)
            _transpose_tile(tile, spare)
            for i in range(_TILE):
                store(memory, offset + (column + i) * width + lane, tile[i])
        for column in range(length - length % _TILE, length):
            for i in range(_TILE):
                store(memory, offset + column * width + lane + i, load(table, starts[i] + column, 1))


@inline
def scatter(memory: Any, offset: int, table: Any, first: int) -> None:
    """Store the grid at `offset` in `table[first + lane]`. Spare lanes must repeat the last row."""
    width, length = ENTRY_BYTES // memory.itemsize, table.shape[1]
    starts = registers(length, _TILE)
    tile, spare = registers(load(memory, 0, _TILE), _TILE), registers(load(memory, 0, _TILE), _TILE)
    for lane in range(0, width, _TILE):
        for i in range(_TILE):
            starts[i] = min(first + lane + i, len(table) - 1) * length
        for column in range(0, length - _TILE + 1, _TILE):
            for i in range(_TILE):
                tile[i] = load(memory, offset + (column + i) * width + lane, _TILE)
            _transpose_tile(tile, spare)
            for i in range(_TILE):
                store(table, starts[i] + column, tile[i])
        for column in range(length - length % _TILE, length):
            for i in range(_TILE):
                store(table, starts[i] + column, load(memory, offset + column * width + lane + i, 1))
