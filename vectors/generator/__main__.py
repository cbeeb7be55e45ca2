"""python -m vectors.generator DIR"""

import argparse
from pathlib import Path

from . import chacha, ecdsa, ml_kem, modexp, p256, rsa, standards, symmetric, x25519

FILES = {
    "standards.vec": standards.worked_examples,
    "block-modes.vec": symmetric.block_modes,
    "ctr.vec": symmetric.counter_mode,
    "gcm.vec": symmetric.galois_counter_mode,
    "ghash.vec": symmetric.galois_hash,
    "hashes.vec": symmetric.hashes,
    "rsa.vec": rsa.primitives,
    "pkcs1.vec": rsa.padding,
    "modexp.vec": modexp.edges,
    "chacha20-poly1305.vec": chacha.edges,
    "x25519.vec": x25519.edges,
    "p256.vec": p256.edges,
    "ecdsa.vec": ecdsa.edges,
    "ml-kem.vec": ml_kem.edges,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the project's test vectors.")
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, generate in FILES.items():
        partial = folder / f"{name}.new"
        partial.write_text(generate().text(), encoding="ascii")
        partial.replace(folder / name)


main()
