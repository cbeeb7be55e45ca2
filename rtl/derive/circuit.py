"""Small gate-level circuits, and the bridge to the annealer in anneal.c."""

import ctypes
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

Kind = IntEnum(
    "Kind", "WIRE NOT NAND NOR XOR XNOR MUX NMUX SELECT KEEP_FORWARD KEEP_INVERSE", start=0
)
Family = IntEnum("Family", "LINEAR TWO_WAY BOOLEAN", start=0)
MAX_NODES, MAX_OUTPUTS = 200, 18
NO_DEADLINE = 1000


class Input(NamedTuple):
    expression: str
    value: int
    cost: int = 0  # like every cost here, in thirds of a NAND gate
    depth: int = 0


class Gate(NamedTuple):
    kind: Kind
    a: int
    b: int
    select: int


@dataclass
class Circuit:
    """Nodes are numbered through the inputs and then the gates."""

    family: Family
    inputs: list[Input]
    gates: list[Gate] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    cost: int = 0

    def add(self, kind: Kind, a: int, b: int) -> int:
        gate = Gate(kind, a, b, a)
        if gate not in self.gates:
            self.gates.append(gate)
        return len(self.inputs) + self.gates.index(gate)

    def add_sum(self, nodes: list[int]) -> int:
        return self.add(Kind.XOR, self.add_sum(nodes[:-1]), nodes[-1]) if nodes[1:] else nodes[0]

    def one_way(self, inverse: bool) -> "Circuit":
        """A two-way circuit with its direction fixed."""

        def fixed(gate: Gate) -> Gate:
            leg = gate.a if inverse else gate.b
            return Gate(Kind.WIRE, leg, leg, leg) if gate.kind == Kind.SELECT else gate

        return Circuit(Family.LINEAR, self.inputs, list(map(fixed, self.gates)), self.outputs)


class _Node(ctypes.Structure):
    _fields_ = (
        ("value", ctypes.c_uint64),
        ("kind", ctypes.c_int),
        ("cost", ctypes.c_int),
        ("depth", ctypes.c_int),
        ("operands", ctypes.c_int * 3),
    )


class _Circuit(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("input_count", "count", "output_count", "cost")),
        ("deadline", ctypes.c_int),
        ("lateness", ctypes.c_int),
        ("outputs", ctypes.c_int * MAX_OUTPUTS),
        ("nodes", _Node * MAX_NODES),
    )


class Effort(NamedTuple):
    """All that is needed to repeat one run of the annealer."""

    seed: int
    steps: int
    deadline: int = NO_DEADLINE  # the depth that no output should pass


class Annealer:
    def __init__(self, library: Path) -> None:
        self._anneal = ctypes.CDLL(str(library.resolve())).anneal
        self._anneal.restype = None

    def shrink(self, circuit: Circuit, effort: Effort) -> Circuit:
        first = len(circuit.inputs)
        raw = _Circuit(first, first + len(circuit.gates), len(circuit.outputs))
        raw.deadline = effort.deadline
        raw.outputs[: len(circuit.outputs)] = circuit.outputs
        for i, source in enumerate(circuit.inputs):
            raw.nodes[i] = _Node(source.value, Kind.WIRE, source.cost, source.depth, (i, i, i))
        for i, gate in enumerate(circuit.gates, first):
            raw.nodes[i] = _Node(0, gate.kind, 0, 0, gate[1:])
        self._anneal(ctypes.byref(raw), circuit.family, ctypes.c_uint64(effort.seed), effort.steps)
        gates = [Gate(Kind(node.kind), *node.operands) for node in raw.nodes[first : raw.count]]
        outputs = raw.outputs[: raw.output_count]
        return Circuit(circuit.family, circuit.inputs, gates, outputs, raw.cost)
