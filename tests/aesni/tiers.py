"""The ways to run aesni's symmetric kernels."""

import platform

from support.library import BUILD

PLAIN = BUILD / "tests/aesni-plain.so"  # whose AVX-512 tier is plain C, and needs only AVX2
NARROW_TIERS = ["sse", "avx2", "vaes"]


def specs(op):
    """Every spec that gives `op` code of its own."""
    sha_extensions = op.endswith(("sha1", "sha256"))
    tiers = ["sse"] if sha_extensions else NARROW_TIERS
    if "chacha" in op or op.endswith(("sha384", "sha512")):
        tiers = ["sse", "avx2"]
    wide = ["aesni:isa=avx512", *[f"{PLAIN}:isa=avx512"] * (platform.machine() == "x86_64")]
    if sha_extensions or "cbc-enc" in op:
        wide = [f"{wide[0]}:lanes=16", *(f"{spec}:lanes=32" for spec in wide)]
    found = [f"aesni:isa={tier}" for tier in tiers] + wide
    if "gcm" in op or op == "ghash":
        found += [f"{spec}:gcm-reduce=shift" for spec in found]
    return found


def short_name(spec):
    return spec.replace(str(PLAIN), "plain")
