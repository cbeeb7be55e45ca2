"""Choosing a libcrypto, and keeping several apart in one process."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from peers.driving import peer
from support import tls
from support.library import BUILD, ROOT, CipherbedError, Status

LATEST = BUILD / "lib/cipherbed/openssl-latest/libcrypto.so"


def library_of(spec):
    with peer(spec) as backend:
        return backend.facts["library"]


@pytest.fixture
def system_library(plain):
    peer("openssl").close()
    needed = subprocess.check_output(["ldd", plain.program], text=True)
    return Path(re.search(r"libcrypto\S* => (\S+)", needed)[1])


@pytest.fixture
def latest_folder(tmp_path):
    peer("openssl-latest").close()
    (tmp_path / "libcrypto.so.4").symlink_to(LATEST)
    return tmp_path


def test_versions_stand_in_one_ranking_under_their_own_names(plain, latest_folder):
    specs = ["openssl", f"openssl:lib={LATEST}", f"openssl:lib={latest_folder}"]
    shape = ["--op", "sha1", "--size", 64, "--batch", 1, "--seconds", 0.1]
    results = plain.results("bench", "--backend", ",".join(specs), *shape)
    assert {entry["backend"] for entry in results["measurements"]} == set(specs)
    system, by_file, by_folder = (entry["facts"]["library"] for entry in results["backends"])
    assert system == library_of("openssl")
    assert by_file == by_folder == library_of("openssl-latest") != system


def test_the_library_path_is_followed_to_another_major_version(plain, latest_folder):
    env = {"LD_LIBRARY_PATH": f"{latest_folder}/absent::{latest_folder}"}
    [entry] = plain.results("list", "--backend", "openssl", env=env)["backends"]
    assert entry["facts"]["library"] == library_of("openssl-latest")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (ROOT / "absent.so", "cannot read lib .*No such file"),
        ("", "cannot read lib"),
        (ROOT / "docs", "no libcrypto.so.3 or libcrypto.so.4 in"),
        ("/dev/null", "neither a file nor a folder"),
        (ROOT / "LICENSE", "cannot load libcrypto: .*invalid ELF"),
        (BUILD / "lib/cipherbed/ref.so", "not a libcrypto of OpenSSL 3 or 4"),
    ],
)
def test_what_is_no_libcrypto_is_refused(path, reason):
    with pytest.raises(CipherbedError, match=reason) as refusal:
        peer(f"openssl:lib={path}")
    assert refusal.value.status == Status.BAD_ARGUMENT


def crossed_bindings(command, folder, **variables):
    """The symbols that a libcrypto or its adapter takes from another libcrypto."""
    debug = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(folder / "bindings")}
    subprocess.run(command, cwd=ROOT / "tests", env=os.environ | debug | variables, check=True)
    log = "".join(path.read_text() for path in folder.glob("bindings.*"))
    found = re.findall(r"binding file (\S+) \S+ to (\S*/libcrypto[^/\s]*) .*`(\w+)'", log)
    assert found
    ours = re.compile(r"libcrypto\S*|openssl\S*\.so|aws-lc\.so")
    found = [b for b in found if b[2] != "OpenSSL_version_num"]  # looked up, to see if it is there
    return [b for b in found if b[0] != b[1] and ours.fullmatch(Path(b[0]).name)]


# The program's own libcrypto is global, as it is in a program that links to it.
PROGRAM = """
import ctypes, os, sys
ctypes.CDLL(sys.argv[1], os.RTLD_GLOBAL)
from support.library import Backend, Job
for backend in [Backend(spec) for spec in sys.argv[2:]]:
    assert backend.run("sha1", [Job(b"abc")])[0].output.hex().startswith("a9993e36")
"""


@pytest.mark.parametrize("other", ["a copy", "openssl-latest", "aws-lc"])
def test_no_library_binds_to_the_programs_own(system_library, other, tmp_path):
    copy = shutil.copy(system_library, tmp_path)
    spec = f"openssl:lib={copy}" if other == "a copy" else other
    peer(spec).close()
    command = [sys.executable, "-c", PROGRAM, system_library, spec, "openssl"]
    assert crossed_bindings(command, tmp_path) == []


def test_the_systems_library_does_not_bind_to_a_newer_programs(latest_folder):
    command = [sys.executable, "-c", PROGRAM, LATEST, "openssl"]
    assert crossed_bindings(command, latest_folder) == []


@pytest.mark.parametrize("name", ["openssl-latest", "aws-lc"])
def test_a_peer_serves_the_provider_inside_another_openssl(name, tmp_path):
    peer(name).close()
    provider = tls.Provider(BUILD, tmp_path, backend=name, algorithms="ctr")
    zeros, out = "00" * 16, tmp_path / "out"
    (tmp_path / "in").write_bytes(bytes(16))
    command = [tls.program("openssl"), "enc", "-aes-128-ctr", "-K", zeros, "-iv", zeros]
    command += ["-in", tmp_path / "in", "-out", out]
    assert crossed_bindings(command, tmp_path, **provider.env) == []
    assert out.read_bytes() == bytes.fromhex("66e94bd4ef8a2c3b884cfa59ca342b2e")
    assert provider.stats()["aes_ctr"] > 0


def test_a_library_opened_first_does_not_become_the_default(system_library, tmp_path):
    """The loader answers a request for libcrypto.so.3 with any loaded library of that name."""
    renamed = system_library.read_bytes().replace(b"OpenSSL 3.", b"OpenSSL #.")
    (tmp_path / system_library.name).write_bytes(renamed.replace(b"OpenSSL 4.", b"OpenSSL #."))
    script = f"""
from support.library import Backend
for spec in ("openssl:lib={tmp_path}", "openssl"):
    print(Backend(spec).facts["library"])
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "tests", text=True)
    first, default = output.splitlines()
    assert first.startswith("OpenSSL #.") and default == library_of("openssl")
