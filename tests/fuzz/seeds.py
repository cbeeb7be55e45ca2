"""Writes the fuzzers' first inputs, all from our own vectors: seeds.py BUILD CORPUS."""

import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from check import json_samples
from check.library_samples import LIBRARY_FILES
from check.samples import SAMPLES

ROOT = Path(__file__).resolve().parents[2]


def reader_seeds():
    for sample in SAMPLES.values():
        yield sample.text
        yield json_samples.without_answers(sample.text)
    for sample in LIBRARY_FILES.values():
        yield sample.text
    for path in sorted((ROOT / "vectors").glob("*.vec")):
        for section in path.read_text().split("[Op")[1::3]:
            yield (
                "[Op" + "\n\n".join(section.split("\n\n")[:3]).replace("]", "]\n[Batch]", 1) + "\n"
            )
    for document in [*json_samples.wycheproof().values(), *json_samples.acvp().values()]:
        for group in document["testGroups"]:
            yield json.dumps(document | {"testGroups": [group]})


def protocol_seeds(build):
    """Records what passes between a real client and its worker."""
    with tempfile.TemporaryDirectory() as folder:
        via = f"sh -c 'tee {folder}/asked$$ | \"$0\" | tee {folder}/said$$'"
        command = [build / "bin/cipherbed", "check", "--backend", "ref", "--seconds", "0.3"]
        (Path(folder) / "chain.json").write_text(json.dumps(json_samples.acvp()["sha"]))
        files = [ROOT / "vectors", f"{folder}/chain.json"]
        subprocess.run([*command, "--via", via, *files], check=True, stdout=subprocess.DEVNULL)
        for path in [*Path(folder).glob("asked*"), *Path(folder).glob("said*")]:
            stream = path.read_bytes()
            yield b"\7" + stream[:200]
            while len(stream) >= 16:
                kind, length = struct.unpack("<IQ", stream[4:16])
                payload, stream = stream[16 : 16 + length], stream[16 + length :]
                yield bytes([kind % 8 if path.name.startswith("said") else 0]) + payload


def write(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seed for seed in seeds if len(seed) <= 6000):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    build, corpus = map(Path, sys.argv[1:])
    write(corpus / "readers", (text.encode() for text in reader_seeds()))
    write(corpus / "protocol", protocol_seeds(build))
