"""The notation's scheduler and allocator must keep a program's meaning, and fill both pipes."""

import operator

import pytest
from cell.on_spu import run_on_spu, to_quad, to_words
from hypothesis import given
from spuasm.link import Program
from spuasm.notation import (
    Reg,
    Value,
    buffer,
    in_register,
    load,
    op,
    permute,
    program,
    repeat,
    routine,
    store,
    unless,
    variable,
    when,
    words,
)
from support import strategies

VARIABLES, CELLS = 6, 4


@routine
def mix(rounds: int, a: Value, b: Value) -> Reg:
    total = in_register(a) - b
    return total + mix(rounds - 1, b, total) if rounds else total


def mixed(rounds, a, b):
    return a - b + (mixed(rounds - 1, b, a - b) if rounds else 0)


def by_word(function):
    return lambda a, b: [function(x, y) % 2**32 for x, y in zip(a, b, strict=True)]


# The same operation in the notation and in Python.
OPERATIONS = [
    *((each, by_word(each)) for each in (operator.add, operator.sub, operator.xor)),
    (lambda a, _: a, lambda a, _: a),
    (lambda a, _: variable(variable(a + 70000)), by_word(lambda x, _: x + 70000)),
    (lambda a, b: op.addx(a, a, b), by_word(lambda x, y: 2 * x + y % 2)),
    (lambda a, b: op.mpyu(a, b) + a, by_word(lambda x, y: x % 65536 * (y % 65536) + x)),
    (lambda a, b: op.shufb(a, b, words(3, 4, 1, 6)), lambda a, b: [a[3], b[0], a[1], b[2]]),
    (lambda a, b: mix(2, a, b), by_word(lambda x, y: mixed(2, x, y))),
]


def random_statements(rng, depth):
    statements = []
    for _ in range(rng.choice([1, 3, 12, 30])):
        kind = rng.choice(
            ["set"] * 9 + ["swap", "load", "store"] + ["when", "repeat"] * (depth > 0)
        )
        body = random_statements(rng, depth - 1) if kind in ("when", "repeat") else None
        picks = [rng.randrange(VARIABLES) for _ in range(3)]
        statements.append((kind, *picks, body or rng.choice(OPERATIONS)))
    return statements


def emit(statements, values, memory):
    for kind, i, j, k, detail in statements:
        if kind == "set":
            values[i].set(detail[0](values[j], values[k]))
        elif kind == "swap":
            first = variable(values[i])
            values[i].set(values[j])
            values[j].set(first)
        elif kind == "load":
            values[i].set(load(memory, j % CELLS))
        elif kind == "store":
            store(values[i], memory, j % CELLS)
        else:
            with repeat(1 + j) if kind == "repeat" else (when, unless)[j % 2](values[i] & 4):
                emit(detail, values, memory)


def interpret(statements, values, memory):
    for kind, i, j, k, detail in statements:
        if kind == "set":
            values[i] = detail[1](values[j], values[k])
        elif kind == "swap":
            values[i], values[j] = values[j], values[i]
        elif kind == "load":
            values[i] = memory[j % CELLS]
        elif kind == "store":
            memory[j % CELLS] = values[i]
        else:
            for _ in range(1 + j if kind == "repeat" else bool(values[i][0] & 4) != j % 2):
                interpret(detail, values, memory)


@strategies.seeded(60)
@given(strategies.seeds)
def test_random_programs_mean_what_they_say(plain, rng):
    statements = random_statements(rng, depth=2)
    values = [[rng.getrandbits(32) for _ in range(4)] for _ in range(VARIABLES)]
    memory = [[0] * 4] * CELLS

    def body(out):
        registers = [variable(to_quad(value)) for value in values]
        emit(statements, registers, out)
        for i, register in enumerate(registers):
            store(register, out, CELLS + i)

    quads, _ = run_on_spu(plain, body, CELLS + VARIABLES)
    interpret(statements, values, memory)
    assert [to_words(quad) for quad in quads] == memory + values


def test_chains_written_one_after_another_are_interleaved_and_paired(plain):
    def body(out):
        values = [variable(load(out, i)) for i in range(16)]
        with repeat(1000):
            for i, value in enumerate(values):
                x = value
                for _ in range(4):
                    x = op.mpya(x, x, x) if i < 8 else permute(x, x)
                value.set(x)
        for i, value in enumerate(values):
            store(value, out, i)

    _, counters = run_on_spu(plain, body, 16)
    assert counters["cycles"] < 1000 * 38  # each pipe has 33 instructions; in order it takes 300


def test_a_long_run_of_stores_leaves_room_for_instruction_fetch(plain):
    def body(out):
        for i in range(200):
            store(i % 2, out, i)

    quads, counters = run_on_spu(plain, body, 200)
    assert quads == [to_quad([i % 2] * 4) for i in range(200)]
    assert counters["stall_fetch"] == 0


def test_too_many_live_values_are_refused():
    def body():
        values = [load(buffer("many", 130), i) for i in range(130)]
        with repeat(2):
            for i, value in enumerate(values):
                store(value, buffer("many", 130), i)

    with pytest.raises(ValueError, match=r"main needs more than \d+ registers"):
        program(body)


def test_a_value_that_may_not_have_been_computed_is_refused():
    def body():
        with when(load(buffer("cell", 1))):
            value = load(buffer("cell", 1)) + 1
        store(value, buffer("cell", 1))

    with pytest.raises(ValueError, match="before it is computed"):
        program(body)


def test_a_program_larger_than_the_local_store_is_refused():
    with pytest.raises(ValueError, match="more than the local store"):
        Program(program(lambda: store(0, buffer("huge", 16384))))
