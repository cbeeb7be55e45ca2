"""Modular exponentiation: tiny and even moduli, odd exponents and operands that ripple carries."""

from .writer import VectorFile, byte_length, number

# Every width in which a backend may hold its numbers.
LIMB_WIDTHS = (16, 26, 28, 29, 32, 52, 64)


def _add(file: VectorFile, name: str, n: int, d: int | bytes, base: int | bytes) -> None:
    exponent = d if isinstance(d, int) else int.from_bytes(d)
    if isinstance(base, int):
        base = base.to_bytes(max(byte_length(base), byte_length(n)))
    power = pow(int.from_bytes(base), exponent, n).to_bytes(byte_length(n))
    file.add(f"modexp-{n.bit_length()}", name, {"N": n, "D": d}, In=base, Out=power)


def _sizes(file: VectorFile) -> None:
    _add(file, "modulus 1", 1, 5, 7)
    _add(file, "modulus 1, exponent 0", 1, 0, 0)
    for bits in (2, 64, 65, 521, 1024, 2048, 3072, 4096, 8192):
        n, base = number(f"modulus {bits}", bits), number(f"base {bits}", bits - 1)
        d = number(f"exponent {bits}", bits if bits <= 4096 else 256)
        _add(file, "odd modulus", n | 1, d, base)
        if bits <= 2048:
            _add(file, "even modulus", n & ~1, d, base)


def _special_values(file: VectorFile) -> None:
    n, d, base = number("n", 512) | 1, number("d", 512), number("base", 511)
    for name, special in (
        ("empty", b""),
        ("0", 0),
        ("1", 1),
        ("of one byte", b"\2"),
        ("n - 1", n - 1),
        ("n", n),
        ("n + 1", n + 1),
        ("of 8192 one bits", 2**8192 - 1),
    ):
        assert isinstance(special, int | bytes)
        _add(file, f"base {name}", n, d, special)
    _add(file, "0 to the power 0", n, 0, 0)
    for small in (0, 1, 2):
        _add(file, f"exponent {small}", n, small, base)
    for bits in (63, 64, 65, 66, 1100):
        _add(file, f"exponent of {bits} bits", n, number("d", bits), base)
    _add(file, "exponent with leading zeros", n, bytes(17) + b"\3", base)
    _add(file, "exponent of all ones", n, 2**512 - 1, base)
    _add(file, "exponent with a single bit", n, 2**511, base)
    root = number("root", 256) | 3 << 254 | 1
    _add(file, "a result of 0 from a base that is not", root * root, 2, root)
    _add(file, "modulus a power of two", 2**511, d, base | 1)
    _add(file, "modulus a power of two, even base", 2**511, 500, 6)
    _add(file, "modulus with 200 factors of two", n >> 200 << 200, d, base)


def _carries(file: VectorFile) -> None:
    for bits in (512, 1024, 2048):
        ones = 2**bits - 1
        for shape, n in (("all ones", ones), ("mostly zeros", 2 ** (bits - 1) + 1)):
            _add(file, f"modulus {shape}, base n - 1", n, 3, n - 1)
            _add(file, f"modulus {shape}, base n - 2", n, 2**70 - 1, n - 2)
        n = ones - 2 * number("dense", 20)
        for width in LIMB_WIDTHS:
            # Montgomery form multiplies by R, so divide by it to have the ones inside the loop.
            r = 1 << (bits + width - 1) // width * width
            base = (ones >> 1) * pow(r, -1, n) % n
            _add(file, f"all ones in Montgomery form, {width}-bit limbs", n, 65537, base)
            if bits < 2048:
                stripes = sum((2**width - 1) << at for at in range(0, bits, 2 * width)) % n
                _add(file, f"alternate {width}-bit limbs all ones", n, 65537, stripes)


def edges() -> VectorFile:
    file = VectorFile("Modular exponentiation")
    for add in (_sizes, _special_values, _carries):
        add(file)
    return file
