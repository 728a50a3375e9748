import os
import platform
import re
import subprocess
import sys

import pytest
from llvmlite import binding, ir

from passerby.simd.products import instructions_for

CHECK = """
import numpy as np
from numba import njit
from passerby.simd.dot import BLOCK, LARGEST_RUN, LARGEST_WEIGHT, block_product, run_peaks
from passerby.simd.lanes import store

@njit
def product(values, starts, taps, weights, in_runs, out):
    sums = block_product(values, starts, 0, taps, weights, 1, in_runs)
    for row in range(BLOCK):
        store(out, 16 * row, sums[row])

rng = np.random.default_rng(0)
values = rng.choice([0, 37, 255, 255], (BLOCK, 48, 4)).astype(np.uint8)
starts, taps = np.arange(BLOCK, dtype=np.uint32) * 48, np.arange(48, dtype=np.uint32)
for in_runs, largest in ((False, LARGEST_WEIGHT), (True, LARGEST_RUN // 8)):
    weights = rng.choice([-largest, 5, largest], (48, 16, 4)).astype(np.int8)
    weights[:, 0], weights[:, 1], values[0] = largest, -largest, 255
    assert run_peaks(weights.transpose(0, 2, 1)).max() == 8 * largest
    out = np.empty((BLOCK, 16), np.int32)
    product(values.view(np.int32).ravel(), starts, taps, weights.view(np.int32)[..., 0], in_runs, out)
    assert (out == np.einsum("itb,tcb->ic", values.astype(int), weights)).all()
"""
PROCESSORS = {
    "this one": {},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
    "any": {"NUMBA_CPU_NAME": "generic"},
}


@pytest.mark.may_skip
@pytest.mark.parametrize("processor", PROCESSORS)
def test_bytes_multiply_exactly_at_their_extremes(processor):
    if processor == "AVX2" and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("needs an x86 processor")
    done = subprocess.run(
        [sys.executable, "-c", CHECK], env=os.environ | PROCESSORS[processor], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("triple", "processor", "expected"),
    [
        ("aarch64-unknown-linux-gnu", "cortex-a76", {"sdot": 4}),  # Raspberry Pi 5
        ("arm64-apple-darwin", "apple-m1", {"sdot": 4}),
        (
            "aarch64-unknown-linux-gnu",
            "cortex-a72",
            {"smull": 8, "smlal": 24, "addp": 4, "sadalp": 4},
        ),  # Pi 4
    ],
)
def test_arm_gets_its_own_instructions_and_little_else(triple, processor, expected):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    instructions, lanes = instructions_for(triple, processor, ""), ir.VectorType(ir.IntType(32), 16)
    taps = 4 if instructions.in_runs else 1
    step = ir.Function(ir.Module(), ir.FunctionType(lanes, [lanes] * (1 + 2 * taps)), "step")
    builder, (sums, *operands) = ir.IRBuilder(step.append_basic_block()), step.args
    builder.ret(instructions.added(builder, sums, list(zip(operands[::2], operands[1::2], strict=True))))
    machine = binding.Target.from_triple(triple).create_target_machine(processor)
    emitted = re.findall(
        r"^\t([a-z]+)", machine.emit_assembly(binding.parse_assembly(str(step.module))), re.M
    )
    assert {name: emitted.count(name) for name in set(emitted) - {"ldr", "ldp", "str", "ret"}} == expected
