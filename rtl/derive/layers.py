"""Each generated module as a plain, correct circuit, for the annealer to start from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from . import fields
from .circuit import Circuit, Family, Input, Kind
from .fields import GF16_BASIS, SUMS, Directions, combine, coordinates, pack, power, sums

FORWARD, INVERSE, BOTH = 1, 2, 3  # a set of directions
NAND_COST = 3
NINE = (1 << len(SUMS)) - 1


@dataclass
class Layer:
    """The annealer sees no constants in a linear layer. They are listed here, for each input and
    output, as the directions in which it is 1 when all the variables are 0."""

    name: str
    comment: str
    input_ports: dict[str, int]
    output_ports: dict[str, int]
    circuit: Circuit
    input_constants: list[int] = field(default_factory=list)
    output_constants: list[int] = field(default_factory=list)


def _bit_names(ports: dict[str, int]) -> list[str]:
    return [f"{name}[{i}]" for name, width in ports.items() for i in range(width)]


def _rows(function: Callable[[int], int], inputs: int, outputs: int) -> list[int]:
    """For each output of an affine function, the inputs that it sums."""
    columns = [function(1 << i) ^ function(0) for i in range(inputs)]
    return [pack(column >> bit & 1 for column in columns) for bit in range(outputs)]


def _chosen(nodes: Sequence[int], mask: int) -> list[int]:
    return [node for i, node in enumerate(nodes) if mask >> i & 1]


def _two_way(ports: dict[str, int]) -> Circuit:
    names = _bit_names(ports)
    return Circuit(Family.TWO_WAY, [Input(n, 1 << i | 1 << i + 32) for i, n in enumerate(names)])


def _add_byte_map(
    circuit: Circuit, byte: Sequence[int], function: Callable[[int, bool], int]
) -> list[int]:
    """Both directions' matrices, and a multiplexer for each bit."""
    forward = _rows(lambda x: function(x, False), 8, 8)
    inverse = _rows(lambda x: function(x, True), 8, 8)
    return [
        circuit.add(Kind.SELECT, *(circuit.add_sum(_chosen(byte, row)) for row in rows))
        for rows in zip(inverse, forward, strict=True)
    ]


def _add_sums(circuit: Circuit, nibble: Sequence[int]) -> list[int]:
    return [circuit.add_sum(_chosen(nibble, mask)) for mask in SUMS]


def _constants(forward: int, inverse: int, width: int) -> list[int]:
    return [(forward >> i & 1) * FORWARD | (inverse >> i & 1) * INVERSE for i in range(width)]


def _byte_layer(name: str, comment: str, function: Callable[[int, bool], int]) -> Layer:
    circuit = _two_way({"x": 8})
    circuit.outputs = _add_byte_map(circuit, range(8), function)
    constants = _constants(function(0, False), function(0, True), 8)
    return Layer(name, comment, {"x": 8}, {"y": 8}, circuit, [0] * 8, constants)


def quartic_enter(directions: Directions) -> Layer:
    return _byte_layer(
        "gf22_4_enter",
        "From AES's basis to GF((2^2)^4), having undone the affine map if `inverse`.",
        lambda x, inverse: coordinates(fields.QUARTIC_BASIS)[directions.before(x, inverse)],
    )


def quartic_leave(directions: Directions) -> Layer:
    return _byte_layer(
        "gf22_4_leave",
        "From GF((2^2)^4) to AES's basis, then the affine map unless `inverse`.",
        lambda x, inverse: directions.after(combine(fields.QUARTIC_BASIS, x), inverse),
    )


def tower_enter(nu: int, directions: Directions) -> Layer:
    def in_tower(x: int, inverse: bool) -> int:
        return coordinates(fields.tower_basis(nu))[directions.before(x, inverse)]

    def sums_of_zero(inverse: bool) -> int:
        b, a = divmod(in_tower(0, inverse), 16)
        return sums(a) | sums(b) << 9

    circuit = _two_way({"x": 8})
    byte = _add_byte_map(circuit, range(8), in_tower)
    circuit.outputs = _add_sums(circuit, byte[:4]) + _add_sums(circuit, byte[4:])
    comment = "From AES's basis to a Y + b Y^16, having undone the affine map if `inverse`."
    constants = _constants(sums_of_zero(False), sums_of_zero(True), 18)
    return Layer("tower_enter", comment, {"x": 8}, {"a": 9, "b": 9}, circuit, [0] * 8, constants)


def tower_norm(nu: int) -> Layer:
    """Linear in nine products and eight coordinates. An OR is a product plus both its operands,
    so it can bring in part of the square for nothing."""

    def norm(variables: int) -> int:
        difference = combine(GF16_BASIS, (variables >> 9 ^ variables >> 13) & 15)
        product = combine(fields.PRODUCT_WEIGHTS, variables & NINE)
        return coordinates(GF16_BASIS)[product ^ fields.multiply(nu, power(difference, 2))]

    a = [Input(f"a[{i}]", mask << 9) for i, mask in enumerate(SUMS)]
    b = [Input(f"b[{i}]", mask << 13) for i, mask in enumerate(SUMS)]
    nands = [Input(f"~(a[{i}] & b[{i}])", 1 << i, NAND_COST) for i in range(9)]
    nors = [
        Input(f"~(a[{i}] | b[{i}])", 1 << i | a[i].value | b[i].value, NAND_COST) for i in range(9)
    ]
    inputs = nands + a[:4] + b[:4] + a[4:] + b[4:] + nors
    circuit = Circuit(Family.LINEAR, inputs)
    circuit.outputs = [circuit.add_sum(_chosen(range(17), row)) for row in _rows(norm, 17, 4)]
    comment = "The norm of a Y + b Y^16, which is a b + nu (a + b)^2 and lies in GF(16)."
    constants = [BOTH if source in nands + nors else 0 for source in inputs]
    return Layer("tower_norm", comment, {"a": 9, "b": 9}, {"norm": 4}, circuit, constants, [0] * 4)


def gf16_invert() -> Layer:
    """Starts from each coordinate's algebraic normal form."""
    inverses = [coordinates(GF16_BASIS)[power(combine(GF16_BASIS, x), -1)] for x in range(16)]
    inputs = [Input(f"x[{i}]", pack(row >> i & 1 for row in range(64))) for i in range(4)]
    circuit = Circuit(Family.BOOLEAN, inputs)

    def monomial(variables: list[int]) -> int:
        if len(variables) == 1:
            return variables[0]
        nand = circuit.add(Kind.NAND, monomial(variables[:-1]), variables[-1])
        return circuit.add(Kind.NOT, nand, nand)

    terms = [fields.total(inverses[x] for x in range(16) if x & m == x) for m in range(16)]
    nibble = [
        circuit.add_sum([monomial(_chosen(range(4), m)) for m in range(16) if terms[m] >> bit & 1])
        for bit in range(4)
    ]
    circuit.outputs = _add_sums(circuit, nibble)
    comment = "1/x in GF(16), and 0 for 0, as the nine sums that a multiplication reads."
    return Layer("gf16_invert", comment, {"x": 4}, {"y": 9}, circuit)


def tower_leave(nu: int, directions: Directions) -> Layer:
    def byte_of(terms: int) -> int:
        a, b = (combine(fields.PRODUCT_WEIGHTS, half) for half in (terms & NINE, terms >> 9))
        return coordinates(GF16_BASIS)[a] | coordinates(GF16_BASIS)[b] << 4

    def out_of_tower(byte: int, inverse: bool) -> int:
        return directions.after(combine(fields.tower_basis(nu), byte), inverse)

    ports = {"a_terms_n": 9, "b_terms_n": 9}
    circuit = _two_way(ports)
    byte = [circuit.add_sum(_chosen(range(18), row)) for row in _rows(byte_of, 18, 8)]
    circuit.outputs = _add_byte_map(circuit, byte, out_of_tower)
    comment = (
        "From a Y + b Y^16, each half given as the complemented terms of a product, to AES's\n"
        "basis; then the affine map unless `inverse`."
    )
    constants = _constants(out_of_tower(0, False), out_of_tower(0, True), 8)
    return Layer("tower_leave", comment, ports, {"y": 8}, circuit, [BOTH] * 18, constants)


SHALLOW = ("shallow_enter", "shallow_norm", "shallow_invert", "shallow_leave")


def shallow(nu: int, directions: Directions, earlier: Sequence[Sequence[int]]) -> Layer:
    """The tower's next layer, with each input at the depth that the `earlier` layers give it."""
    if not earlier:
        layer, depths = tower_enter(nu, directions), [0] * 8
    elif len(earlier) == 1:
        a, b = list(earlier[0][:9]), list(earlier[0][9:])
        products = [max(pair) + 1 for pair in zip(a, b, strict=True)]
        layer, depths = tower_norm(nu), products + a[:4] + b[:4] + a[4:] + b[4:] + products
    elif len(earlier) == 2:
        layer, depths = gf16_invert(), list(earlier[1])
    else:  # The reciprocal comes long after a and b.
        layer, depths = tower_leave(nu, directions), [depth + 1 for depth in earlier[2]] * 2
    timed = zip(layer.circuit.inputs, depths, strict=True)
    circuit = replace(layer.circuit, inputs=[source._replace(depth=d) for source, d in timed])
    return replace(layer, name=SHALLOW[len(earlier)], circuit=circuit)
