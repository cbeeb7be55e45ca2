"""Register allocation by linear scan, over scheduled code."""

import heapq

from .flow import liveness
from .ir import Function, Register
from .schedule import schedule

LINK_REGISTER = 0
ARGUMENT_REGISTERS = range(3, 10)  # the first also holds the result
FREE_REGISTERS = range(10, 128)
# How many cycles early the scheduler may issue an instruction, in the order tried. A shorter reach
# needs fewer registers.
REACHES = (64, 40, 20, 8, 0)


def _intervals(function: Function) -> dict[Register, list[int]]:
    """For each virtual register, the first and last moments at which it holds something. An
    instruction reads at an even moment and writes at the next."""
    live_in, live_out = liveness(function)
    intervals: dict[Register, list[int]] = {}
    moment = 0
    for block in function.blocks:
        for register in live_in[block]:
            intervals.setdefault(register, [moment, moment])
        for instruction in block.code:
            for source in instruction.sources:
                if source.number is None:
                    intervals[source][1] = moment
            if (target := instruction.target) and target.number is None:
                intervals.setdefault(target, [moment + 1, 0])[1] = moment + 1
            moment += 2
        for register in live_out[block]:
            intervals[register][1] = moment
    return intervals


def _assign(intervals: dict[Register, list[int]]) -> dict[Register, int] | None:
    free = list(FREE_REGISTERS)
    busy: list[tuple[int, int]] = []
    numbers = {}
    for register, (start, end) in intervals.items():  # already in order of start
        while busy and busy[0][0] < start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            return None
        numbers[register] = heapq.heappop(free)
        heapq.heappush(busy, (end, numbers[register]))
    return numbers


def schedule_and_allocate(function: Function) -> None:
    """Nothing is spilled: the schedule is tightened until its values fit in the registers."""
    for reach in REACHES:
        for block in function.blocks:
            schedule(block, reach)
        if (numbers := _assign(_intervals(function))) is not None:
            for register, number in numbers.items():
                register.number = number
            return
    raise ValueError(f"{function.name} needs more than {len(FREE_REGISTERS)} registers at once")
