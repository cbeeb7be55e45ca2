"""The build on systems whose tools are too old, too new or broken."""

import os
import platform
import subprocess

import pytest
from support.library import BUILD, ROOT

UNSET = ("CI", "WERROR", "PYTHON", "MAKEFLAGS", "MAKELEVEL", "MFLAGS")


def make(folder, *arguments, **settings):
    """Builds in `folder`, and installs nothing."""
    env = {name: value for name, value in os.environ.items() if name not in UNSET} | settings
    command = ["make", f"BUILD={folder}", "APT_BUILD=", "JOBS=1", *arguments]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def stand_in(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def listed(plain, folder, name):
    env = {"CIPHERBED_BACKEND_PATH": str(folder / "lib/cipherbed")}
    return plain("list", "--backend", name, env=env).stdout


@pytest.fixture
def small_build(tmp_path):
    """Builds two backends and two programs, each from one line. `broken` ones do not compile."""
    (good := tmp_path / "good.c").write_text("int main(void) { return 0; }\n")
    (bad := tmp_path / "bad.c").write_text("#error too new a system\n")

    def build(*broken, **settings):
        names = ("ref", "table", "spusim", "cipherbed-worker")
        sources = [f"{name}_SOURCES={bad if name in broken else good}" for name in names]
        parts = ["BACKENDS=table ref", "PROGRAMS=spusim cipherbed-worker", "TARGETS="]
        offline = ["PIP_BUILD=", "NO_PIP=1"]
        return make(tmp_path, *offline, "cipherbed-worker_LIBS=", *parts, *sources, **settings)

    return build


def test_an_optional_part_that_fails_to_build_costs_only_itself(plain, tmp_path, small_build):
    optional = [tmp_path / "lib/cipherbed/table.so", tmp_path / "bin/spusim"]
    assert small_build().returncode == 0 and all(path.exists() for path in optional)

    done = small_build("table", "spusim")
    assert done.returncode == 0 and "bin/spusim, because it failed to build" in done.stderr
    assert not any(path.exists() for path in optional)
    assert (tmp_path / "lib/cipherbed/ref.so").exists()
    said = listed(plain, tmp_path, "table")
    assert "#error too new a system" in said and "make backend-table" in said

    assert small_build().returncode == 0 and all(path.exists() for path in optional)
    assert not (tmp_path / "lib/cipherbed/table.unavailable").exists()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there does the library have lanes")
def test_the_library_does_without_lanes_that_fail_to_build(plain, tmp_path):
    (bad := tmp_path / "bad.c").write_text("#error too old a compiler\n")
    library = tmp_path / "lib/libcipherbed.so"
    parts = ["BACKENDS=aesni", "PROGRAMS=", f"TARGETS={library}", "PIP_BUILD=", "NO_PIP=1"]
    sources = [f"{name}_SOURCES={bad}" for name in ("AESNI_ARITHMETIC", "aesni")]
    assert make(tmp_path, "CFLAGS=-O0", *parts, *sources).returncode == 0 and library.exists()
    assert "failed to build" in listed(plain, tmp_path, "aesni")


@pytest.mark.parametrize(
    ("broken", "settings"), [("table", {"CI": "true"}), ("ref", {}), ("cipherbed-worker", {})]
)
def test_it_is_an_error_in_ci_and_for_an_essential_part(small_build, broken, settings):
    done = small_build(broken, **settings)
    assert done.returncode == 2 and "too new a system" in done.stderr


def test_the_kernels_compile_whatever_the_hosts_headers_hold(tmp_path):
    if not (BUILD / "lib/cipherbed/cuda.so").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cuda is not built")
    for header in "features.h", "math.h", "cmath", "type_traits":
        (tmp_path / header).write_text("#error nvcc cannot parse this\n")
    ptx = tmp_path / "kernels.ptx"
    done = make(tmp_path, f"KERNEL_BUILD={tmp_path}", str(ptx), CPATH=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert ".entry" in ptx.read_text()


def test_an_old_python_is_named_before_anything_is_built(plain, tmp_path):
    script = '[ "$1" = --version ] && echo Python 3.10.12'
    old = [f"PYTHON={stand_in(tmp_path / 'python', script)}", f"DEPS={tmp_path}/deps"]
    done = make(tmp_path, *old, "report")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Python 3.11 or later is needed" in done.stderr and "3.10.12" in done.stderr
    assert make(tmp_path, *old, "backend-cell").returncode == 0
    assert "Python 3.11 or later" in listed(plain, tmp_path, "cell")


def test_an_old_verilator_is_named(plain, tmp_path):
    old = stand_in(tmp_path / "verilator", "echo Verilator 4.038 2020-07-11 rev v4.036-114")
    assert (
        make(tmp_path, f"VERILATOR={old}", f"DEPS={tmp_path}/deps", "backend-rtl").returncode == 0
    )
    assert "Verilator 5 or later, and this is 4.038" in listed(plain, tmp_path, "rtl")
