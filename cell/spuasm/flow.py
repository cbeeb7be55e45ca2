"""Liveness, and the rewriting that needs it: saving values across calls, and removing waste."""

from collections import Counter

from .ir import Address, Block, Data, Function, Instruction, Register

Live = dict[Block, set[Register]]


def _read_and_written(block: Block) -> tuple[dict[Register, None], dict[Register, None]]:
    """The registers read before they are written, and those written, in order of appearance."""
    read: dict[Register, None] = {}
    written: dict[Register, None] = {}
    for instruction in block.instructions:
        for source in instruction.sources:
            if source not in written and source.number is None:
                read[source] = None
        if target := instruction.target:
            written[target] = None
    return read, written


def liveness(function: Function) -> tuple[Live, Live]:
    """The virtual registers that are live into each block, and out of it."""
    blocks = function.blocks
    effects = {block: _read_and_written(block) for block in blocks}
    live_in: Live = {block: set() for block in blocks}
    live_out: Live = {block: set() for block in blocks}
    changed = True
    while changed:
        changed = False
        for index, block in reversed(list(enumerate(blocks))):
            for successor in [*blocks[index + 1 : index + 2], block.destination]:
                if isinstance(successor, Block):
                    live_out[block] |= live_in[successor]
            read, written = effects[block]
            needed = read.keys() | live_out[block] - written.keys()
            changed |= needed != live_in[block]
            live_in[block] = needed
    if live_in[blocks[0]]:
        raise ValueError(f"{function.name} may read a value before it is computed")
    return live_in, live_out


def save_across_calls(function: Function) -> None:
    """A callee may use every register, so a value that outlives a call has its home in memory.
    Nothing is recursive, so that home is a fixed address."""
    _, live_out = liveness(function)
    saved = set().union(*(live_out[block] for block in function.blocks if block.calls))
    frame = Data(f"{function.name}.frame", 16 * len(saved))
    homes: dict[Register, Address] = {}
    for block in function.blocks:
        read, written = _read_and_written(block)
        local = {value: Register() for value in read | written if value in saved}
        for value in local:
            homes.setdefault(value, Address(frame, 16 * len(homes)))
        for instruction in block.instructions if local else []:
            instruction.rename(local)
        block.body[:0] = [Instruction("lqa", local[x], homes[x]) for x in read if x in saved]
        block.body += [Instruction("stqa", local[x], homes[x]) for x in written if x in saved]


def _remove_unused(block: Block, live_out: set[Register]) -> None:
    needed = live_out | set(block.branch.sources if block.branch else [])
    kept = []
    for instruction in reversed(block.body):
        target = instruction.target
        if target and target.number is None and instruction.opcode.name != "rdch":
            if target not in needed:
                continue
            needed.discard(target)
        needed.update(instruction.sources)
        kept.append(instruction)
    block.body = kept[::-1]


def _remove_moves(block: Block, shared: set[Register]) -> None:
    """Computes a temporary straight into the register to which it is then moved."""
    last_use = {x: i for i, each in enumerate(block.instructions) for x in each.sources}
    writes = Counter(each.target for each in block.body)
    written_at: dict[Register, int] = {}
    touched_at: dict[Register, int] = {}
    removed = set()
    for index, instruction in enumerate(block.body):
        target, sources, computed_at = instruction.target, instruction.sources, index
        if target and instruction.is_move:
            [source] = sources
            dies = source not in shared and source.number is None and last_use[source] == index
            if dies and writes[source] == 1 and touched_at.get(target, -1) <= written_at[source]:
                for earlier in block.body[written_at[source] : index]:
                    earlier.rename({source: target})
                removed.add(index)
                computed_at = written_at[source]
        touched_at.update(dict.fromkeys(sources, index))
        if target:
            written_at[target], touched_at[target] = computed_at, index
    block.body = [each for index, each in enumerate(block.body) if index not in removed]


def simplify(function: Function) -> None:
    live_in, live_out = liveness(function)
    for block in function.blocks:
        _remove_unused(block, live_out[block])
        _remove_moves(block, live_in[block] | live_out[block])
