"""Orders a block's instructions for the two pipes, and lays them out in aligned pairs.

A backward pass gives each instruction a deadline: the latest free slot of its pipe that delays
nothing after it. A forward pass then issues by earliest deadline, but never more than `reach`
cycles early, which bounds the number of live registers.
"""

import heapq
from dataclasses import dataclass

from .ir import Address, Block, Instruction, Operand, Register, Symbol
from .isa import EVEN, ODD

HINT_CYCLES = 15  # from a hint to its branch, for the branch not to wait
HINT_DISTANCE = 8  # the fewest instructions between the two
HINT_RANGE_CYCLES = 120  # a hint can name a branch up to 255 instructions ahead
STARVING_RUN = 31  # one more cycle of loads and stores would starve instruction fetch

Edges = list[list[tuple[int, int]]]  # for each instruction, its successors and their delays


@dataclass
class Cycle:
    time: int
    slots: list[Instruction | None]  # by pipe


def _is_memory(instruction: Instruction | None) -> bool:
    return instruction is not None and instruction.opcode.name.startswith(("lq", "stq"))


def _dependences(body: list[Instruction]) -> Edges:
    """Finds which instructions must follow which. A memory location counts as a register, and two
    accesses are to the same location if their address operands are the same."""
    edges: Edges = [[] for _ in body]
    writer: dict[object, int] = {}
    readers: dict[object, list[int]] = {}
    for index, instruction in enumerate(body):
        reads: list[object] = list(instruction.sources)
        writes: list[object] = [instruction.target] if instruction.target else []
        if _is_memory(instruction):
            place = tuple(instruction.operands[1:])
            (reads if instruction.opcode.writes else writes).append(place)
            reads.append("channels")
        elif "channel" in instruction.opcode.fields or not instruction.target:  # stop, sync, halt
            writes.append("channels")
        for thing in reads:
            if (earlier := writer.get(thing)) is not None:
                delay = body[earlier].opcode.latency if isinstance(thing, Register) else 1
                edges[earlier].append((index, delay))
        for thing in writes:
            for earlier in readers.pop(thing, []) + ([writer[thing]] if thing in writer else []):
                edges[earlier].append((index, 1))
            writer[thing] = index
        for thing in reads:
            if thing not in writes:
                readers.setdefault(thing, []).append(index)
    return edges


def _deadlines(body: list[Instruction], edges: Edges, reach: int, branch: set[int]) -> list[int]:
    """The latest cycle in which each instruction should issue. The pipe with more instructions
    decides the block's length. Its instructions, and all stores, stay near where they were
    written."""
    pipes = [instruction.opcode.pipe for instruction in body]
    busier = EVEN if pipes.count(EVEN) >= pipes.count(ODD) else ODD
    end = place = pipes.count(busier)
    next_free: list[dict[int, int]] = [{}, {}]
    deadlines = [0] * len(body)
    for index in reversed(range(len(body))):
        pipe = pipes[index]
        latest = min((deadlines[later] - delay for later, delay in edges[index]), default=end)
        if pipe == busier or not edges[index] or not body[index].target:
            latest = min(latest, place + reach)
        if index in branch:
            latest = min(latest, end - body[index].opcode.latency)
        place -= pipe == busier
        taken, passed = next_free[pipe], []
        while latest in taken:
            passed.append(latest)
            latest = taken[latest]
        taken.update(dict.fromkeys([*passed, latest], latest - 1))
        deadlines[index] = latest
    return deadlines


def _issue(block: Block, reach: int) -> list[Cycle]:
    body = block.body
    edges = _dependences(body)
    tested = block.branch.sources if block.branch else []
    feeding_branch = {index for index, each in enumerate(body) if each.target in tested}
    deadlines = _deadlines(body, edges, reach, feeding_branch)
    waiting_for = [0] * len(body)
    for successors in edges:
        for later, _ in successors:
            waiting_for[later] += 1
    earliest = [0] * len(body)
    arriving = {0: [index for index, count in enumerate(waiting_for) if not count]}
    ready: list[list[tuple[int, int]]] = [[], []]
    remaining = sorted(range(len(body)), key=deadlines.__getitem__, reverse=True)
    issued: set[int] = set()
    cycles: list[Cycle] = []
    time = memory_run = 0
    while remaining:
        for index in arriving.pop(time, []):
            heapq.heappush(ready[body[index].opcode.pipe], (deadlines[index], index))
        cycle = Cycle(time, [None, Instruction("hbrp") if memory_run == STARVING_RUN else None])
        horizon = deadlines[remaining[-1]] + reach
        for pipe, heap in enumerate(ready):
            if heap and not cycle.slots[pipe] and heap[0][0] <= horizon:
                _, index = heapq.heappop(heap)
                cycle.slots[pipe] = body[index]
                issued.add(index)
                for later, delay in edges[index]:
                    earliest[later] = max(earliest[later], time + delay)
                    waiting_for[later] -= 1
                    if not waiting_for[later]:
                        arriving.setdefault(earliest[later], []).append(later)
        while remaining and remaining[-1] in issued:
            remaining.pop()
        memory_run = memory_run + 1 if _is_memory(cycle.slots[ODD]) else 0
        cycles.append(cycle)
        time += 1
    return cycles


def _ready_time(cycles: list[Cycle], registers: list[Register]) -> int:
    pairs = ((cycle.time, each) for cycle in cycles for each in cycle.slots if each)
    return max(
        (t + each.opcode.latency for t, each in pairs if each.target in registers), default=0
    )


def _place_odd(cycles: list[Cycle], instruction: Instruction, earliest: int, latest: int) -> int:
    """Takes the last free odd slot between two times, or else makes one. Returns its index."""
    cycles += [Cycle(time, [None, None]) for time in range(len(cycles), earliest + 1)]
    for index in range(min(max(latest, earliest), len(cycles) - 1), earliest - 1, -1):
        if not cycles[index].slots[ODD]:
            cycles[index].slots[ODD] = instruction
            return index
    index = max(latest, earliest)
    cycles.insert(index, Cycle(index, [None, instruction]))
    return index


def _hint(block: Block, branch: Instruction) -> Instruction:
    branch.label = branch.label or Symbol(f"{block.name}_branch")
    destination: Operand = branch.operands[-1]
    name = "hbr" if isinstance(destination, Register) else "hbrr"
    return Instruction(name, Address(branch.label), destination)


def _end_with_branch(cycles: list[Cycle], block: Block, branch: Instruction, hint: bool) -> None:
    if hint:
        instruction = _hint(block, branch)
        earliest = max(_ready_time(cycles, instruction.sources), len(cycles) - HINT_RANGE_CYCLES)
        index = _place_odd(cycles, instruction, earliest, len(cycles) - HINT_CYCLES - 2)
        between = sum(each is not None for cycle in cycles[index + 1 :] for each in cycle.slots)
        for _ in range(between, HINT_DISTANCE, 2):
            cycles.append(Cycle(len(cycles), [Instruction("nop"), Instruction("lnop")]))
    if not cycles or cycles[-1].slots[ODD] or _ready_time(cycles, branch.sources) >= len(cycles):
        cycles.append(Cycle(len(cycles), [None, None]))
    cycles[-1].slots[ODD] = branch


def _align(code: list[Instruction]) -> None:
    """Gives a last, lone instruction a no-op in the other pipe, which costs no time."""
    if len(code) % 2 and code[-1].opcode.pipe == EVEN:
        code.append(Instruction("lnop"))
    elif len(code) % 2:
        code.insert(-1, Instruction("nop"))


def schedule(block: Block, reach: int) -> None:
    """Sets the block's code, an even number of words. A hint lasts, so a short loop's stands
    before its label."""
    cycles = _issue(block, reach)
    before: list[Instruction] = []
    if block.branch:
        if block.destination is block and len(cycles) < HINT_RANGE_CYCLES:
            before = [Instruction("nop"), _hint(block, block.branch)]
        _end_with_branch(cycles, block, block.branch, block.likely and not before)
    code: list[Instruction] = []
    for cycle in cycles:
        if all(cycle.slots):
            _align(code)
        code += [instruction for instruction in cycle.slots if instruction]
    _align(code)
    block.code, block.entry = before + code, len(before)
