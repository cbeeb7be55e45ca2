"""Gives the sixteen AVX2 registers to straight-line code that has many more values than that."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kernelgen.assembly import Code

COMMUTATIVE = ("vpxor", "vpor")


@dataclass(eq=False)
class Value:
    home: str | None = None  # its copy in memory
    register: str | None = None
    uses: list[int] = field(default_factory=list)  # the steps that have yet to read it


@dataclass
class Step:
    text: str  # a format, of the result and then the sources
    sources: Sequence[Value] = ()
    result: Value | None = None
    stores_to: str | None = None


class Block:
    """Values enter and leave through memory. The one that is needed last loses its register."""

    def __init__(self, spill_area: str, spill_slots: int) -> None:
        self.steps: list[Step] = []
        self.spill_slots = (f"[{spill_area} + {32 * slot}]" for slot in range(spill_slots))
        self.free = [f"ymm{number}" for number in range(16)]
        self.held: list[Value] = []

    def add(self, step: Step) -> None:
        for source in step.sources:
            source.uses.append(len(self.steps))
        self.steps.append(step)

    def op(self, mnemonic: str, *sources: Value, immediate: int | None = None) -> Value:
        operands = ["{}"] * (1 + len(sources)) + ([] if immediate is None else [str(immediate)])
        result = Value()
        self.add(Step(f"{mnemonic} {', '.join(operands)}", sources, result))
        return result

    def store(self, address: str, value: Value) -> Value:
        self.add(Step(f"vmovdqa {address}, {{}}", [value], stores_to=address))
        return value

    def release(self, value: Value) -> None:
        assert value.register
        self.held.remove(value)
        self.free.append(value.register)
        value.register = None

    def claim(self, value: Value, keep: Sequence[Value] = ()) -> Code:
        if not self.free:
            others = (other for other in self.held if other not in keep)
            victim = max(others, key=lambda other: (other.home is not None, other.uses[0]))
            if victim.home is None:
                victim.home = next(self.spill_slots)
                yield f"vmovdqa {victim.home}, {victim.register}"
            self.release(victim)
        value.register = self.free.pop()
        self.held.append(value)

    def code(self) -> Code:
        for step in self.steps:
            mnemonic, sources = step.text.split()[0], list(step.sources)
            if mnemonic in COMMUTATIVE:  # only the last source may be in memory
                sources.sort(key=lambda source: (not source.register, -len(source.uses)))
            for source in sources[:1]:
                if not source.register:
                    yield from self.claim(source, keep=sources)
                    yield f"vmovdqa {source.register}, {source.home}"
            operands = [source.register or source.home for source in sources]
            for source in sources:
                source.uses.pop(0)
                if source.register and not source.uses:
                    self.release(source)
            if step.result:
                yield from self.claim(step.result)
                operands.insert(0, step.result.register)
            yield step.text.format(*operands)
            if step.stores_to:
                sources[0].home = step.stores_to
