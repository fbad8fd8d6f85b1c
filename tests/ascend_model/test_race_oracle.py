"""On random programs, the race detector agrees with a happens-before graph."""

import random
from collections import Counter
from itertools import permutations
from typing import NamedTuple

import numpy as np

from codegen.backends.ascend_model import AscendModel, AscendTrap, TrapKind
from tests.ascend_model.kernels import unit

PIPES = ("S", "V", "MTE2", "MTE3")
SLOTS = 3  # of 32 bytes, in UB and in GM


class Step(NamedTuple):
    code: str
    pipe: str
    reads: tuple = ()
    writes: tuple = ()
    flag: str = ""  # the event that it sets or waits for


def accesses(i, j):
    ub, gm = ("ub", i), ("gm", j)
    yield Step(f"load(a[{8 * i}], y[{8 * j}])", "MTE2", (gm,), (ub,))
    yield Step(f"store(y[{8 * j}], a[{8 * i}])", "MTE3", (ub,), (gm,))
    if i == j:
        yield Step(f"Duplicate(a[{8 * i}], 1u, 8)", "V", (), (ub,))
        yield Step(f"a.SetValue({8 * i}, 1)", "S", (), (ub,))
        yield Step(f"a.GetValue({8 * i})", "S", (ub,))
        yield Step(f"y.GetValue({8 * j})", "S", (gm,))
    else:
        copy = f"DataCopy(a[{8 * i}], a[{8 * j}], {{1, 1, 0, 0}})"
        yield Step(copy, "V", (("ub", j),), (ub,))


ACCESSES = [step for i, j in np.ndindex(SLOTS, SLOTS) for step in accesses(i, j)]
BARRIERS = [Step(f"PipeBarrier<PIPE_{pipe}>()", pipe) for pipe in PIPES[1:]]
FLAGS = [
    (
        Step(f"SetFlag<E::{a}_{b}>(0)", a, flag=f"{a}_{b}"),
        Step(f"WaitFlag<E::{a}_{b}>(0)", b, flag=f"{a}_{b}"),
    )
    for a, b in permutations(PIPES, 2)
]
STEPS = [*ACCESSES, *BARRIERS, *(step for pair in FLAGS for step in pair)]
CASES = "\n".join(f"case {n}: {step.code}; break;" for n, step in enumerate(STEPS))
INTERPRETER = f"""auto a = local(); Duplicate(a, 0u, 256); sync_all();
for (u32 i = 1; i <= x.GetValue(0); ++i) switch (x.GetValue(i)) {{ {CASES} }}"""


def random_program(rng):
    program, waits = [], []
    for _ in range(rng.randint(2, 6)):
        program.append(rng.choice(ACCESSES))
        for _ in range(rng.randint(0, 24)):
            set_flag, wait = rng.choice(FLAGS)
            if rng.random() < 0.1:
                program.append(rng.choice(BARRIERS))
            elif wait in waits:
                waits.remove(wait)
                program.append(wait)
            else:
                waits.append(wait)
                program.append(set_flag)
    return program + waits


def has_race(program):
    ancestors = []
    for step in program:
        before = set()
        for n, earlier in enumerate(program[: len(ancestors)]):
            drains = (
                step.code.startswith(("SetFlag", "PipeBarrier")) or step.pipe == "S"
            )
            blocks = earlier.code.startswith(("WaitFlag", "PipeBarrier"))
            signals = earlier.code.startswith("SetFlag") and earlier.flag == step.flag
            if signals or (earlier.pipe == step.pipe and (drains or blocks)):
                before |= {n} | ancestors[n]
        for n, earlier in enumerate(program[: len(ancestors)]):
            clash = {*step.writes} & {*earlier.reads, *earlier.writes}
            if (clash or {*step.reads} & {*earlier.writes}) and n not in before:
                return True
        ancestors.append(before)
    return False


def test_the_model_traps_exactly_the_programs_that_race():
    source, rng, verdicts = (
        unit({"interpret": INTERPRETER}),
        random.Random(0),
        Counter(),
    )
    for _ in range(600):
        program = random_program(rng)
        x = np.array([len(program), *map(STEPS.index, program)], np.uint32)
        try:
            AscendModel().run(source, x, np.zeros(8 * SLOTS, np.uint32))
            kind = None
        except AscendTrap as trap:
            kind = trap.kind
        expected = TrapKind.PIPE_RACE if has_race(program) else None
        assert kind == expected, [step.code for step in program]
        verdicts[kind] += 1
    assert min(verdicts[None], verdicts[TrapKind.PIPE_RACE]) > 150
