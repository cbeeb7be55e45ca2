"""The worker and the portable backends, built for Arm and run under QEMU."""

import os
import shutil
import subprocess

import pytest
from support.library import BUILD, ROOT

COMPILER = "aarch64-linux-gnu-gcc"


@pytest.mark.skipif(not shutil.which(COMPILER), reason=f"needs {COMPILER}")
def test_arm_builds_less_the_x86_backends(plain):
    build = os.path.relpath(BUILD / "arm", ROOT)
    backends = ("ref", "table", "aesni", "ipp", "ipsec-mb")
    goals = [f"{build}/bin/cipherbed-worker", *(f"backend-{name}" for name in backends)]
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    subprocess.run(
        ["make", f"CC={COMPILER}", f"BUILD={build}", "WERROR=1", *goals],
        cwd=ROOT,
        env=env,
        check=True,
    )
    via = ("--via", "qemu-aarch64 -L /usr/aarch64-linux-gnu", "--worker", ROOT / goals[0])
    results = plain.results("check", ROOT / "vectors/standards.vec", *via)
    assert results["machine"]["architecture"] == "aarch64"
    for entry in results["backends"]:
        assert entry["available"] == (entry["name"] in ("ref", "table"))
        assert entry["available"] or ("x86" in entry["reason"] and entry["fix"])
    for name in ("ref", "table"):
        assert sum(check["passed"] for check in results["checks"] if check["backend"] == name) > 0
