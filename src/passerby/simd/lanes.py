"""Fixed-width vectors as Numba values. LLVM lowers them to AVX-512, AVX2 or NEON, whichever is there.

Arithmetic and comparisons work lane by lane, and a scalar operand applies to every lane. Widths and counts
must be constants. Offsets count elements from the start of a C-contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16  # 32-bit values in the widest register
INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"{dtype}x{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def primitive(define: Callable[..., Any]) -> Any:
    """An intrinsic whose constant arguments arrive as literals."""
    return intrinsic(prefer_literal=True)(define)


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def llvm_suffix(lanes: Lanes) -> str:
    return f"v{lanes.width}{'f' if isinstance(lanes.dtype, types.Float) else 'i'}{lanes.dtype.bitwidth}"


def shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(order)), order))


def address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """Where the element at (array, offset), an intrinsic's first two arguments, lies."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset], inbounds=True), pointee.as_pointer())


def as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, given, lanes.dtype), INT32(0))
    return shuffled(builder, first, first, [0] * lanes.width)


@primitive
def load(_: Any, array: Any, offset: Any, width: Any) -> Any:
    """`width` neighbouring elements."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(lanes)
        return builder.load(address(context, builder, signature, args, vector), align=1, typ=vector)

    return lanes(array, offset, width), emit


@primitive
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    if value.dtype != array.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, offset, value), emit


@primitive
def splat(_: Any, scalar: Any, width: Any) -> Any:
    """`width` copies of a scalar, in the scalar's own type."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    lanes = Lanes(types.unliteral(scalar), width.literal_value)
    return lanes(scalar, width), lambda c, builder, s, args: as_lanes(c, builder, args[0], scalar, lanes)


@primitive
def registers(_: Any, like: Any, count: Any) -> Any:
    """Room for `count` values like `like`. LLVM keeps them in registers once loops over them unroll."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            return builder.alloca(context.get_value_type(like), size=count.literal_value)

    return types.CPointer(like)(like, count), emit


@primitive
def convert(_: Any, value: Any, dtype: Any) -> Any:
    """Like `astype`: floats are truncated, and must fit."""
    source, lanes = value.dtype, Lanes(dtype.instance_type, value.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, grows = context.get_value_type(lanes), lanes.dtype.bitwidth > source.bitwidth
        from_float, to_float = isinstance(source, types.Float), isinstance(lanes.dtype, types.Float)
        if args[0].type == vector:
            return args[0]
        if from_float and to_float:
            instruction = "fpext" if grows else "fptrunc"
        elif from_float:
            instruction = "fptosi" if lanes.dtype.signed else "fptoui"
        elif to_float:
            instruction = "sitofp" if source.signed else "uitofp"
        else:
            instruction = ("sext" if source.signed else "zext") if grows else "trunc"
        return getattr(builder, instruction)(args[0], vector)

    return lanes(value, dtype), emit


@primitive
def reinterpret(_: Any, value: Any, dtype: Any) -> Any:
    """Like `view`: the same bits as another type."""
    lanes = Lanes(dtype.instance_type, value.width * value.dtype.bitwidth // dtype.instance_type.bitwidth)
    return lanes(value, dtype), lambda c, builder, s, args: builder.bitcast(args[0], c.get_value_type(lanes))


@primitive
def lane(_: Any, value: Any, index: Any) -> Any:
    return value.dtype(value, index), lambda c, builder, s, args: builder.extract_element(*args)


@primitive
def sqrt(_: Any, value: Any) -> Any:
    name = f"llvm.sqrt.{llvm_suffix(value)}"
    return value(value), lambda c, builder, s, args: call_llvm(builder, name, args[0].type, args[0])


@primitive
def absolute(_: Any, value: Any) -> Any:
    name = f"llvm.fabs.{llvm_suffix(value)}"
    return value(value), lambda c, builder, s, args: call_llvm(builder, name, args[0].type, args[0])


@primitive
def total(_: Any, value: Any) -> Any:
    """The sum of float lanes, pairwise."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, half = args[0], value.width // 2
        while half:
            low, high = (shuffled(builder, sums, sums, list(range(at, at + half))) for at in (0, half))
            sums, half = builder.fadd(low, high), half // 2
        return builder.extract_element(sums, INT32(0))

    return value.dtype(value), emit


@primitive
def any_lane(_: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(condition.width))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(condition), emit


@primitive
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = chosen if isinstance(chosen, Lanes) else otherwise

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        branches = (as_lanes(context, builder, args[i], signature.args[i], lanes) for i in (1, 2))
        return builder.select(args[0], *branches)

    return lanes(condition, chosen, otherwise), emit


def _binary(combine: Callable[[Any, Any, Any, Any], Any], *, compares: bool = False) -> Any:
    """An intrinsic from `combine(builder, dtype, left, right)`. Either operand may be a scalar."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right
        if isinstance(right, Lanes) and right != lanes:
            return None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (as_lanes(context, builder, args[i], signature.args[i], lanes) for i in (0, 1))
            return combine(builder, lanes.dtype, *operands)

        return (Lanes(types.boolean, lanes.width) if compares else lanes)(left, right), emit

    return apply


def _arithmetic(on_floats: str, on_integers: str) -> Any:
    def combine(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        if isinstance(dtype, types.Float):
            return getattr(builder, on_floats)(left, right, flags=["contract"])
        return getattr(builder, on_integers)(left, right)

    return _binary(combine)


def _compare(builder: Any, dtype: Any, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(symbol, left, right)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, left, right)


def _comparison(symbol: str) -> Any:
    return _binary(lambda builder, dtype, a, b: _compare(builder, dtype, symbol, a, b), compares=True)


def _extreme(symbol: str) -> Any:
    return _binary(lambda builder, dtype, a, b: builder.select(_compare(builder, dtype, symbol, a, b), a, b))


def _interleave(half: int) -> Any:
    def combine(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        width = left.type.count
        return shuffled(builder, left, right, [(half * width + i) // 2 + i % 2 * width for i in range(width)])

    return _binary(combine)


maximum, minimum = _extreme(">"), _extreme("<")
interleave_low, interleave_high = _interleave(0), _interleave(1)  # the steps of a transposition


def _define(python_operators: tuple[Any, ...], apply: Any) -> None:
    def on_lanes(left: Any, right: Any) -> Any:
        if not (isinstance(left, Lanes) or isinstance(right, Lanes)):
            return None

        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation

    for python_operator in python_operators:
        overload(python_operator, jit_options={"forceinline": True})(on_lanes)


_define((operator.add, operator.iadd), _arithmetic("fadd", "add"))
_define((operator.sub, operator.isub), _arithmetic("fsub", "sub"))
_define((operator.mul, operator.imul), _arithmetic("fmul", "mul"))
_define((operator.truediv, operator.itruediv), _binary(lambda builder, _, a, b: builder.fdiv(a, b)))
_define((operator.and_,), _binary(lambda builder, _, a, b: builder.and_(a, b)))
_define((operator.or_,), _binary(lambda builder, _, a, b: builder.or_(a, b)))
_define((operator.lshift,), _binary(lambda builder, _, a, b: builder.shl(a, b)))
_define(
    (operator.rshift,), _binary(lambda builder, t, a, b: (builder.ashr if t.signed else builder.lshr)(a, b))
)
_define((operator.lt,), _comparison("<"))
_define((operator.le,), _comparison("<="))
_define((operator.gt,), _comparison(">"))
_define((operator.ge,), _comparison(">="))
