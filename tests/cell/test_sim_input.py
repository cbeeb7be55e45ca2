"""What spusim makes of runaway programs, bad ELF files, case files and options."""

import random

import pytest
from cell.simulating import Run, assemble, binutils, simulate

PROGRAM = ".type _start,@function; il $3,7; wrch $ch28,$3; stop"
ZERO, ONES = "0" * 32, "f" * 32
CASE = f"nor ra={ZERO} rb={ZERO} -> {ONES}"


def refusal(cipherbed, *arguments):
    [line] = Run(cipherbed, *arguments, status=2).error.splitlines()
    return line


def test_a_runaway_is_stopped_and_located(cipherbed):
    source = "lnop; lnop; .type spin,@function; spin: br spin"
    error = simulate(cipherbed, source, "--max-cycles", 5000, status=1).error
    assert "SPU 0 at 0x00008 (spin+0x0): still running at cycle 5000" in error


def test_a_stripped_program_runs(cipherbed, tmp_path):
    binutils("objcopy", "--strip-all", assemble(PROGRAM), tmp_path / "stripped")
    assert Run(cipherbed, tmp_path / "stripped").mail == [7]


@pytest.mark.parametrize(
    ("offset", "patch", "words"),
    [
        (0, "00", "not an ELF file"),
        (4, "02", "another processor"),
        (18, "0015", "another processor"),
        (16, "0001", "link it first"),
        (24, "00040000", "entry point 0x40000"),
        (28, "ffffffff", "program headers are cut short"),
        (32, "ffffffff", "sections are cut short"),
        (44, "0000", "no segment"),
        (52 + 4, "fffffff8", "segment at 0x00000 is cut short"),
        (52 + 8, "0003fffc", "does not fit"),
        (52 + 20, "ffffffff", "does not fit"),
    ],
)
def test_a_bad_elf_file_is_refused(cipherbed, tmp_path, offset, patch, words):
    image = bytearray(assemble(PROGRAM).read_bytes())
    image[offset : offset + len(patch) // 2] = bytes.fromhex(patch)
    (tmp_path / "bad.elf").write_bytes(image)
    line = refusal(cipherbed, tmp_path / "bad.elf")
    assert "bad.elf" in line and words in line


def test_a_damaged_elf_file_never_crashes_it(cipherbed, tmp_path):
    image, rng, statuses = assemble(PROGRAM).read_bytes(), random.Random(3), set()
    for _ in range(40):
        damaged = bytearray(image[: rng.choice([len(image)] * 5 + [rng.randrange(len(image))])])
        for offset in rng.choices(range(len(damaged)), k=12):
            damaged[offset] = rng.choice([0, 1, 0x80, 0xFF])
        (tmp_path / "elf").write_bytes(damaged)
        statuses.add(
            Run(cipherbed, "--profile", "--max-cycles=9999", tmp_path / "elf", status=None).status
        )
    assert {0, 2} <= statuses


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_wrong_case_is_shown_and_counted(cipherbed, tmp_path, encoding):
    text = f"\ufeff# As Notepad saves it\r\n\r\n{CASE.replace(ONES, ONES.upper())}"
    (tmp_path / "cases").write_text(f"{text}\r\n{CASE.replace('nor', 'or')}", encoding, newline="")
    assert Run(cipherbed, "--cases", tmp_path / "cases", status=1).output.splitlines() == [
        f"{tmp_path}/cases:4: or gave {ZERO}, not {ONES}",
        "1 passed, 1 failed",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing", "holds no cases"),
        ("\0", "not UTF-8"),
        (f"{CASE}\n\0{CASE}", "zero byte"),
        (CASE.replace("nor", "fa"), ":1: expected an integer instruction"),
        (CASE.replace("rb", "rc"), "not one that the instruction takes"),
        (CASE.replace("rb=0", "rb="), "32 hex digits"),
        (f"nor ra={ZERO} -> {ONES}", "missing"),
        (f"il i16=10000 -> {ZERO}", "fit its field"),
        ("il i16=1 ->", "must end with"),
    ],
)
def test_a_bad_case_file_is_refused(cipherbed, tmp_path, text, words):
    (tmp_path / "cases").write_text(text)
    assert words in refusal(cipherbed, "--cases", tmp_path / "cases")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--spus=17", "1 to 16"),
        ("--mail=-1", "32-bit"),
        ("--pipeline=9", "FIRST:END"),
        ("--engine=fast", "portable, avx2 or compiled"),
        ("--input=0:absent", "cannot read absent"),
        ("--output=0:16:absent/out", "cannot write absent/out"),
        ("--output=0:32:/dev/null --output=16:32:/dev/null", "overlap"),
        ("--fast", "has no option '--fast'"),
        ("-fast", "no option '-fast'"),
        ("--prof", "did you mean --profile?"),
        ("--profile=yes", "--profile takes no value"),
        ("second.elf", "one program"),
    ],
)
def test_bad_options_are_refused(cipherbed, options, words):
    assert words in refusal(cipherbed, *options.split(), assemble(PROGRAM))


def test_repeated_files_may_have_commas_in_their_names(cipherbed, tmp_path):
    outputs = [f"--output={4096 * n}:{16 * n}:{tmp_path}/a,{n}" for n in (1, 2)]
    Run(cipherbed, *outputs, assemble(PROGRAM))
    assert [(tmp_path / f"a,{n}").read_bytes() for n in (1, 2)] == [bytes(16), bytes(32)]


@pytest.mark.parametrize(("output", "words"), [("link", "reads"), ("key.pem", "a key file")])
def test_an_output_spares_inputs_and_keys(cipherbed, tmp_path, output, words):
    for name in ("data", "key.pem"):
        (tmp_path / name).write_bytes(b"sixteen bytes ..")
    (tmp_path / "link").symlink_to("data")
    options = [f"--input=0:{tmp_path}/data", f"--output=4096:16:{tmp_path}/{output}"]
    assert words in refusal(cipherbed, *options, assemble(PROGRAM))
    assert (tmp_path / output).read_bytes() == b"sixteen bytes .."
