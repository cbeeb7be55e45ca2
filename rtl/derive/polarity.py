"""Puts the constants back into a linear layer, as cheaply as possible.

Complementing an XOR or a multiplexer is free. Each edit has a linear effect on the outputs'
constants, so the free edits are eliminated and a shortest path picks among the rest.
"""

import heapq
from enum import Enum
from typing import NamedTuple

from .circuit import NO_DEADLINE, Circuit, Family, Gate, Kind
from .layers import BOTH, FORWARD, INVERSE, Layer

LATE = 100  # the price of an edit that misses the deadline
Change = Enum("Change", "NEGATE_OUTPUT NEGATE_OPERAND ADD_DIRECTION")
Edits = frozenset[tuple[int, Change]]  # nodes, and what is done to them


class Finished(NamedTuple):
    circuit: Circuit  # each output has a WIRE gate of its own
    edits: Edits
    cost: int

    @property
    def depths(self) -> list[int]:
        return _depths(self.circuit, self.edits)


def _depths(circuit: Circuit, edits: Edits) -> list[int]:
    """Of the outputs."""
    depths = [source.depth for source in circuit.inputs]
    for node, gate in enumerate(circuit.gates, len(depths)):
        a = depths[gate.a] + ((node, Change.NEGATE_OPERAND) in edits)
        depth = max(a, depths[gate.b], depths[gate.select]) + (gate.kind != Kind.WIRE)
        depths.append(depth + ((node, Change.ADD_DIRECTION) in edits))
    return [depths[node] for node in circuit.outputs]


def _constants(layer: Layer, circuit: Circuit, edits: Edits) -> int:
    values = list(layer.input_constants)
    for node, gate in enumerate(circuit.gates, len(values)):
        value = values[gate.a] ^ BOTH * ((node, Change.NEGATE_OPERAND) in edits)
        if gate.kind == Kind.XOR:
            value ^= values[gate.b]
        elif gate.kind == Kind.SELECT:
            value = value & INVERSE | values[gate.b] & FORWARD
        elif gate.kind == Kind.KEEP_FORWARD:  # a NOR with the direction
            value = BOTH ^ (value | INVERSE)
        elif gate.kind == Kind.KEEP_INVERSE:  # a NAND with it
            value = BOTH ^ (value & INVERSE)
        value ^= BOTH * ((node, Change.NEGATE_OUTPUT) in edits)
        values.append(value ^ INVERSE * ((node, Change.ADD_DIRECTION) in edits))
    return sum(values[node] << 2 * i for i, node in enumerate(circuit.outputs))


def _prices(kind: Kind) -> dict[Change, int]:
    prices = {Change.ADD_DIRECTION: 6}
    if kind in (Kind.XOR, Kind.SELECT):
        prices[Change.NEGATE_OUTPUT] = 0
    if kind != Kind.XOR:
        prices[Change.NEGATE_OPERAND] = 2
    return prices


def finish(layer: Layer, shrunk: Circuit, deadline: int = NO_DEADLINE) -> Finished:
    gates = shrunk.gates + [Gate(Kind.WIRE, node, node, node) for node in shrunk.outputs]
    first, end = len(shrunk.inputs), len(shrunk.inputs) + len(gates)
    outputs = list(range(end - len(shrunk.outputs), end))
    circuit = Circuit(shrunk.family, shrunk.inputs, gates, outputs)
    if circuit.family == Family.BOOLEAN:
        return Finished(circuit, frozenset(), shrunk.cost)

    unedited = _constants(layer, circuit, frozenset())
    free: list[tuple[int, Edits]] = []

    def without_free_part(effect: int, edits: Edits) -> tuple[int, Edits]:
        for pivot, pivot_edits in free:
            if effect ^ pivot < effect:
                effect, edits = effect ^ pivot, edits ^ pivot_edits
        return effect, edits

    offers = [
        (price + LATE * (price > 0 and max(_depths(circuit, edit)) > deadline), edit)
        for node, gate in enumerate(gates, first)
        for change, price in _prices(gate.kind).items()
        for edit in [frozenset({(node, change)})]
    ]
    priced: dict[int, tuple[int, Edits]] = {}
    for price, edit in sorted(offers, key=lambda offer: offer[0]):
        effect, edits = without_free_part(_constants(layer, circuit, edit) ^ unedited, edit)
        if effect and price == 0:
            free.append((effect, edits))
        elif effect:
            priced.setdefault(effect, (price, edits))

    wanted = sum(constant << 2 * i for i, constant in enumerate(layer.output_constants))
    error, edits = without_free_part(wanted ^ unedited, frozenset())
    best = {error: (0, edits)}
    queue = [(0, error)]
    while True:
        cost, error = heapq.heappop(queue)
        if error == 0:
            return Finished(circuit, best[0][1], shrunk.cost + cost)
        for effect, (price, edits) in priced.items():
            if error ^ effect not in best or cost + price < best[error ^ effect][0]:
                best[error ^ effect] = (cost + price, best[error][1] ^ edits)
                heapq.heappush(queue, (cost + price, error ^ effect))
