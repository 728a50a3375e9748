"""Each processor's best instructions for adding up products of bytes, four to a 32-bit lane."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from llvmlite import binding, ir

from passerby.simd.lanes import LANES, call_llvm, shuffled

Run = Sequence[Sequence[Any]]  # the values and the weights of each tap


class Instructions(NamedTuple):
    add: Callable[[Any, Any, Run], Any]  # (builder, sums, run) -> sums
    lanes: int  # in one register
    in_runs: bool = False  # whether it gains from several taps at once
    signed: bool = False  # whether the values must be signed, like the weights

    def added(self, builder: Any, sums: Any, run: Run) -> Any:
        """`add` on `LANES` lanes, register by register."""
        parts = []
        for first in range(0, LANES, self.lanes):
            own = list(range(first, first + self.lanes))
            taps = [[shuffled(builder, each, each, own) for each in tap] for tap in run]
            parts.append(self.add(builder, shuffled(builder, sums, sums, own), taps))
        while len(parts) > 1:
            order = list(range(2 * parts[0].type.count))
            parts = [shuffled(builder, *pair, order) for pair in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]


def _vector(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _bytes(builder: Any, tap: Sequence[Any]) -> list[Any]:
    return [builder.bitcast(operand, _vector(8, 4 * operand.type.count)) for operand in tap]


def _vnni(builder: Any, sums: Any, run: Run) -> Any:
    return call_llvm(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, *run[0])


def _avx2(builder: Any, sums: Any, run: Run) -> Any:
    name, shorts = "llvm.x86.avx2.pmadd.ub.sw", _vector(16, 16)
    pairs = reduce(builder.add, (call_llvm(builder, name, shorts, *_bytes(builder, tap)) for tap in run))
    ones = ir.Constant(shorts, [1] * 16)
    return builder.add(sums, call_llvm(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, ones))


def _sdot(builder: Any, sums: Any, run: Run) -> Any:
    return call_llvm(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *_bytes(builder, run[0]))


def _neon(builder: Any, sums: Any, run: Run) -> Any:
    """For ARM cores without a dot product, such as the Raspberry Pi 4's: smlal, addp and sadalp."""
    shorts, halves = _vector(16, 8), []
    for half in (list(range(8)), list(range(8, 16))):
        taps = ([shuffled(builder, each, each, half) for each in _bytes(builder, tap)] for tap in run)
        halves.append(
            reduce(
                builder.add,
                (call_llvm(builder, "llvm.aarch64.neon.smull.v8i16", shorts, *tap) for tap in taps),
            )
        )
    pairs = call_llvm(builder, "llvm.aarch64.neon.addp.v8i16", shorts, *halves)
    return builder.add(sums, call_llvm(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", sums.type, pairs))


def _portable(builder: Any, sums: Any, run: Run) -> Any:
    (values, weights), shorts = _bytes(builder, run[0]), _vector(16, 4 * LANES)
    products = builder.mul(builder.zext(values, shorts), builder.sext(weights, shorts))
    for first in (0, 2):
        even, odd = (
            shuffled(builder, products, products, list(range(first + i, 4 * LANES, 4))) for i in (0, 1)
        )
        sums = builder.add(sums, builder.sext(builder.add(even, odd), sums.type))
    return sums


_A_DOT_PRODUCT = """
define i32 @dot(<16 x i8> %bytes) {
    %wide = sext <16 x i8> %bytes to <16 x i32>
    %squares = mul <16 x i32> %wide, %wide
    %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
    ret i32 %sum
}
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
"""


def instructions_for(triple: str, processor: str, features: str) -> Instructions:
    if triple.startswith(("aarch64", "arm64")):
        # On ARM, LLVM's list of features leaves out those that the processor's name implies. So ask it.
        machine = binding.Target.from_triple(triple).create_target_machine(processor, features)
        if "sdot" in machine.emit_assembly(binding.parse_assembly(_A_DOT_PRODUCT)):
            return Instructions(_sdot, 4, signed=True)
        return Instructions(_neon, 4, in_runs=True, signed=True)
    choices = {
        "+avx512vnni": Instructions(_vnni, 16),
        "+avxvnni": Instructions(_vnni, 8),
        "+avx2": Instructions(_avx2, 8, in_runs=True),
    }
    return next(
        (own for name, own in choices.items() if name in features.split(",")), Instructions(_portable, LANES)
    )
