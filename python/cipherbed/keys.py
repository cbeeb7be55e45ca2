"""Key material."""

import ctypes
from dataclasses import dataclass
from typing import Any

from . import abi
from .exceptions import BadInput


def as_bytes(name: str, value: Any, number_len: int | None = None) -> bytes:
    """Takes anything with a buffer. Given `number_len`, it pads an integer to that length too."""
    if type(value) is bytes:
        return value
    if number_len is not None and isinstance(value, int):
        if value < 0:
            raise BadInput(f"{name} is negative")
        return value.to_bytes(max(number_len, (value.bit_length() + 7) // 8))
    try:
        view = memoryview(value)
    except TypeError:
        wanted = "bytes" if number_len is None else "bytes or an int"
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}") from None
    if view.itemsize != 1:  # such as NumPy's default of int64, which is seldom meant as bytes
        raise TypeError(f"{name} must be bytes, not items of {view.itemsize} bytes each")
    return view.tobytes()


@dataclass(frozen=True, repr=False)
class Key:
    """An RSA key, or modexp's modulus `n` and exponent `d`. Any other key is plain bytes.

    A number is an int, or big-endian bytes. A private key needs n, e, and either d or both primes.
    """

    secret: bytes | None = None
    n: int | bytes | None = None
    e: int | bytes | None = None
    d: int | bytes | None = None
    p: int | bytes | None = None
    q: int | bytes | None = None
    dp: int | bytes | None = None
    dq: int | bytes | None = None
    qinv: int | bytes | None = None

    def __repr__(self) -> str:
        """Without the values, since tracebacks and logs show it."""
        given = (f"{name}=..." for name in abi.KEY_PARTS if getattr(self, name) is not None)
        return f"Key({', '.join(given)})"

    def material(self) -> Any:
        """A cb_key_material, which holds copies of the parts."""
        material = abi.CKeyMaterial(size=ctypes.sizeof(abi.CKeyMaterial))
        for name in abi.KEY_PARTS:
            if (value := getattr(self, name)) is not None:
                data = as_bytes(f"the key's {name}", value, None if name == "secret" else 0)
                copy = ctypes.create_string_buffer(data, len(data))
                setattr(material, name, abi.CBytes(ctypes.cast(copy, ctypes.c_void_p), len(data)))
        return material
