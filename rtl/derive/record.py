"""What the search chose, which is enough to build every generated module again."""

import json
from dataclasses import dataclass

from . import emit, layers
from .circuit import Annealer, Effort
from .fields import Directions, EntryMap
from .polarity import finish


@dataclass(frozen=True)
class Record:
    nu: int
    tower: Directions
    quartic: Directions
    efforts: dict[str, Effort]  # by module

    def to_json(self) -> str:
        def directions(pair: Directions) -> dict[str, dict[str, int]]:
            return {name: entry_map._asdict() for name, entry_map in pair._asdict().items()}

        fields = {
            "nu": self.nu,
            "tower": directions(self.tower),
            "quartic": directions(self.quartic),
            "efforts": {name: effort._asdict() for name, effort in self.efforts.items()},
        }
        return json.dumps(fields, indent=2) + "\n"

    @staticmethod
    def from_json(text: str) -> "Record":
        fields = json.loads(text)
        tower, quartic = (
            Directions(**{name: EntryMap(**value) for name, value in fields[sbox].items()})
            for sbox in ("tower", "quartic")
        )
        efforts = {name: Effort(**value) for name, value in fields["efforts"].items()}
        return Record(fields["nu"], tower, quartic, efforts)

    def modules(self, annealer: Annealer) -> dict[str, str]:
        """The text of each generated module, by name."""
        texts = {"sbox_table": emit.table_module()}
        for layer in (
            layers.quartic_enter(self.quartic),
            layers.quartic_leave(self.quartic),
            layers.tower_enter(self.nu, self.tower),
            layers.tower_norm(self.nu),
            layers.gf16_invert(),
            layers.tower_leave(self.nu, self.tower),
        ):
            shrunk = annealer.shrink(layer.circuit, self.efforts[layer.name])
            texts[layer.name] = emit.module(layer, finish(layer, shrunk))
        depths: list[list[int]] = []
        for name in layers.SHALLOW:
            layer, effort = layers.shallow(self.nu, self.tower, depths), self.efforts[name]
            finished = finish(layer, annealer.shrink(layer.circuit, effort), effort.deadline)
            texts[name] = emit.module(layer, finished)
            depths.append(finished.depths)
        return texts
