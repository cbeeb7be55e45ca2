"""What every program has: the mailbox loop, DMA, and streaming through double buffers."""

from collections.abc import Callable
from typing import NamedTuple

from spuasm.ir import Function
from spuasm.notation import (
    QUAD,
    Reg,
    Value,
    advance,
    buffer,
    in_register,
    load,
    loop_while,
    maximum,
    minimum,
    op,
    permute,
    program,
    routine,
    splat,
    store,
    sweep,
    variable,
    when,
    words,
)

from .protocol import HEADER_QUADS

MFC_LSA, MFC_EAH, MFC_EAL, MFC_SIZE, MFC_TAG, MFC_COMMAND = range(16, 22)
MFC_TAG_MASK, MFC_TAG_UPDATE, MFC_TAG_STATUS = range(22, 25)
OUTBOX, INBOX = 28, 29
PUT, GET = 0x20, 0x40
UPDATE_WHEN_ALL_DONE = 2

LANES = 4
CHUNK_BYTES = 4096
LANE_QUADS = (128 + CHUNK_BYTES) // QUAD  # a free line stands before each chunk

HEADER = buffer("header", HEADER_QUADS)
_REGION = buffer("region", 1)


def field(index: int) -> Reg:
    return load(HEADER, index)


def transfer(command: int, local: Value, offset: Value, size: Value, tag: Value = 0) -> None:
    """Starts a DMA between the local store and the command's region."""
    op.wrch(MFC_LSA, local)
    op.wrch(MFC_EAH, load(_REGION))
    op.wrch(MFC_EAL, offset)
    op.wrch(MFC_SIZE, size)
    op.wrch(MFC_TAG, tag)
    op.wrch(MFC_COMMAND, command)


def wait(tag_mask: Value = -1) -> None:
    op.wrch(MFC_TAG_MASK, tag_mask)
    op.wrch(MFC_TAG_UPDATE, UPDATE_WHEN_ALL_DONE)
    op.rdch(MFC_TAG_STATUS)


def serve(handle: Callable[[], None]) -> Function:
    """The entry point: takes commands from the mailbox, and answers when the results are out."""

    def main() -> None:
        with loop_while(None):
            store(op.rdch(INBOX), _REGION)
            transfer(GET, HEADER, 0, QUAD * HEADER_QUADS)
            wait()
            handle()
            wait()
            op.wrch(OUTBOX, load(_REGION))

    return program(main)


@routine
def clear(out: Value, quads: Reg) -> None:
    """Zeroes `quads` quadwords, which must be at least one."""
    for (at,) in sweep(quads, 1, out):
        store(0, at)


def largest_lane(value: Reg) -> Reg:
    value = maximum(value, permute(value, words(1, 0, 3, 2)))
    return maximum(value, permute(value, words(2, 3, 0, 1)))


def lane_addresses(first: Value, lanes: int = LANES) -> list[Value]:
    return [advance(first, lane * LANE_QUADS) for lane in range(lanes)]


class Chunk(NamedTuple):
    """A piece of each lane's message. The quadword before `source` is free for use."""

    source: Reg  # of the first lane: see lane_addresses
    destination: Reg
    sizes: Reg  # in bytes, by lane; 0 where the message has ended
    left: Reg  # the bytes that follow it


@routine
def transfer_chunk(
    command: int, lanes: int, local: Reg, offsets: Reg, sizes: Reg, tag: Reg
) -> None:
    for lane in range(lanes):
        size = splat(sizes, lane)
        with when(size):
            transfer(command, advance(local, lane * LANE_QUADS), splat(offsets, lane), size, tag)


def stream(
    lanes: int, offsets: Reg, lengths: Reg, process: Callable[[Chunk], None], write_back: bool
) -> None:
    """While one chunk is processed, the next is on its way in and the last on its way out. Each
    side of the double buffers has its own DMA tag. Transfers that were started before, on tag 0,
    are done before the first chunk."""
    side_quads = LANES * LANE_QUADS

    def place(name: str, side: Reg) -> Reg:
        return op.mpya(side, QUAD * side_quads, buffer(name, 2 * side_quads) + 128)

    def sizes(start: Reg) -> Reg:
        return minimum(maximum(lengths - start, 0), CHUNK_BYTES)

    def fetch(start: Reg, side: Reg) -> None:
        transfer_chunk(GET, lanes, place("incoming", side), offsets + start, sizes(start), side)

    done, side = variable(0), variable(0)
    fetch(done, side)
    with loop_while(lambda: largest_lane(lengths) > done):
        fetch(done + CHUNK_BYTES, side ^ 1)
        wait(in_register(1) << side)
        source, destination = place("incoming", side), place("outgoing", side)
        process(Chunk(source, destination, sizes(done), lengths - done - sizes(done)))
        if write_back:
            transfer_chunk(PUT, lanes, destination, offsets + done, sizes(done), side)
        done.set(done + CHUNK_BYTES)
        side.set(side ^ 1)
