"""Runs, checks and times implementations of TLS's cryptography. docs/python.md is the manual.

    with cipherbed.Backend("ref") as backend:
        digest = backend.sha256(b"abc")

The names here are the API. The other modules serve them and the commands, and may change.
"""

from .abi import Status
from .backend import Backend, Call, PreparedKey, Unsafe, backends
from .descriptions import Operation, describe, operations
from .exceptions import AuthFailed, BadInput, CipherbedError, Rejected, Unavailable, Unsupported
from .keys import Key
from .layout import home
from .records import assert_conforms, bench, check, cross

__all__ = [
    "AuthFailed",
    "Backend",
    "BadInput",
    "Call",
    "CipherbedError",
    "Key",
    "Operation",
    "PreparedKey",
    "Rejected",
    "Status",
    "Unavailable",
    "Unsafe",
    "Unsupported",
    "assert_conforms",
    "backends",
    "bench",
    "check",
    "cross",
    "describe",
    "home",
    "operations",
]
