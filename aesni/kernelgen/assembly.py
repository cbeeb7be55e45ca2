"""What the generators share. Code is a stream of lines in Intel syntax, for the System V ABI."""

from collections.abc import Iterable, Iterator, Sequence

Code = Iterator[str]

CALLEE_SAVED = ("rbx", "rbp", "r12", "r13", "r14", "r15")


def function(name: str, body: Iterable[str], uses: Sequence[str] = (), frame: int = 0) -> Code:
    """Saves what it must of `uses`, and gives the body `frame` bytes at a 16-byte aligned rsp."""
    saved = [register for register in uses if register in CALLEE_SAVED]
    frame += 8 if frame and len(saved) % 2 == 0 else 0
    yield from (".p2align 5", f".type {name}, @function", f"{name}:", ".cfi_startproc", "endbr64")
    for register in saved:
        yield from (
            f"push {register}",
            ".cfi_adjust_cfa_offset 8",
            f".cfi_rel_offset {register}, 0",
        )
    if frame:
        yield from (f"sub rsp, {frame}", f".cfi_adjust_cfa_offset {frame}")
    yield from body
    if frame:
        yield from (f"add rsp, {frame}", f".cfi_adjust_cfa_offset -{frame}")
    for register in reversed(saved):
        yield from (f"pop {register}", ".cfi_adjust_cfa_offset -8", f".cfi_restore {register}")
    yield from ("ret", ".cfi_endproc", f".size {name}, .-{name}")


def function_table(name: str, entries: Iterable[str]) -> Code:
    """An array of function pointers, for C."""
    yield from ('.pushsection .data.rel.ro, "aw"', ".p2align 3")
    yield from (f".globl {name}", f".hidden {name}", f"{name}:")
    yield from (f".quad {entry}" for entry in entries)
    yield ".popsection"
