"""The timing rules, with cycle counts worked out by hand."""

import re

import pytest
from cell.simulating import assemble, binutils, simulate

PAIR = "nop; lnop\n"


def counted(cipherbed, source):
    """The counters that are not zero. A closing stop instruction is added, and takes a cycle."""
    [counters] = simulate(cipherbed, source + "\nstop").counters
    return {name: count for name, count in counters.items() if count}


def stalls(cipherbed, source):
    counters = counted(cipherbed, source)
    return {name[6:]: count for name, count in counters.items() if name.startswith("stall_")}


CLASSES = {
    ("even", 2): "a $4,$4,$4|selb $4,$5,$5,$4|addx $4,$5,$5|iohl $4,1|clz $4,$4|cgtbi $4,$4,1",
    ("even", 4): "roti $4,$4,1|shlh $4,$5,$4|cntb $4,$4|sumb $4,$4,$4|avgb $4,$4,$4",
    ("even", 7): "mpya $4,$5,$5,$4|mpyhha $4,$5,$5|mpyui $4,$4,3",
    ("odd", 4): "shufb $4,$5,$5,$4|rotqbyi $4,$4,1|fsm $4,$4|gbb $4,$4|cwd $4,0($4)|orx $4,$4",
    ("odd", 6): "lqd $4,0($4)|lqx $4,$5,$4",
}


@pytest.mark.parametrize(("pipe", "latency"), CLASSES)
def test_pipes_and_latencies(cipherbed, pipe, latency):
    for instruction in CLASSES[pipe, latency].split("|"):
        counters = counted(cipherbed, f"{instruction}; lnop; {instruction}; nop")
        assert counters["cycles"] == latency + 3, instruction
        assert counters.get("dual_issue", 0) == (pipe == "even"), instruction


@pytest.mark.parametrize(
    ("source", "cycles", "dual"),
    [
        ("il $4,1; fsmbi $5,1", 2, 1),
        ("fsmbi $5,1; il $4,1", 3, 0),  # the wrong way round
        ("lnop; il $4,1; fsmbi $5,1; lnop", 5, 0),  # across a boundary
        ("il $4,1; fsm $5,$4", 4, 0),  # the second needs the first
        ("mpy $4,$5,$5; lnop; il $6,1; fsm $5,$4", 9, 1),  # the first goes alone
        ("mpy $4,$5,$5; lnop; a $6,$4,$4; fsmbi $5,1", 9, 2),  # the second waits for the first
        ("mpy $4,$5,$5; lnop; il $4,1; lnop", 3, 2),  # a target is not waited for
        ("mpy $4,$5,$5; stqa $4,0x1000", 9, 0),  # what is stored is
        ("rchcnt $4,$ch29; a $4,$4,$4", 8, 0),
        ("mpy $4,$5,$5; brnz $5,0; a $4,$4,$4; lnop", 9, 2),  # latency outlives a branch
        (PAIR * 700, 701, 700),
    ],
    ids=lambda value: str(value)[:50],
)
def test_dual_issue(cipherbed, source, cycles, dual):
    counters = counted(cipherbed, source)
    assert (counters["cycles"], counters.get("dual_issue", 0)) == (cycles, dual)


MISS = {"branch_miss": 18}
JUMP = "nop; 1: br 2f; stop; stop; 2:"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (JUMP, MISS),
        ("brnz $4,0", {}),
        (f"nop; hbrr 1f,2f\n{PAIR * 14}{JUMP}", {}),
        (f"nop; hbra 1f,2f\n{PAIR * 100}{JUMP}", {}),
        (f"ila $4,2f; lnop\n{PAIR} nop; hbr 1f,$4\n{PAIR * 100}{JUMP}", {}),
        (f"nop; hbrr 1f,2f\n{PAIR * 13}{JUMP}", {}),  # the branch leaves its pair instead
        (f"nop; hbrr 1f,2f\n{PAIR * 4} 1: br 2f; stop; 2:", {"hint": 10}),
        (f"nop; hbrr 1f,2f\n{PAIR * 3}{JUMP}", MISS),  # seven instructions between
        (f"nop; hbrr 1f,0\n{PAIR * 14}{JUMP}", MISS),
        (f"nop; hbrr 1f,0\n{PAIR * 14} nop; 1: brnz $4,0", MISS),
        (f"nop; hbrr 1f,2f; nop; hbrr 2f,0\n{PAIR * 14}{JUMP}", MISS),
        (f"nop; hbrr 1f,2f; nop; hbrp\n{PAIR * 14}{JUMP}", {}),
        (f"nop; hbrr 1f,2f; nop; sync\n{PAIR * 14}{JUMP}", {"branch_miss": 36}),
        (
            f"il $4,99; hbrr 1f,2f\n{PAIR * 14} 2: ai $4,$4,-1; lnop\n{PAIR} nop; 1: brnz $4,2b",
            MISS,
        ),
        ("lqa $4,0\n" * 32, {}),
        ("lqa $4,0\n" * 33, {"fetch": 15}),
        ("nop; stqa $4,0x1000\n" * 32 + "nop; hbrp\n" + "lqa $4,0\n" * 32, {}),
    ],
    ids=lambda value: re.sub(r"(.+\n)\1+", r"\1...", str(value)),
)
def test_branches_hints_and_fetch(cipherbed, source, expected):
    assert stalls(cipherbed, source) == expected


PROFILED = """
    il $3,3; brsl $0,slow; brsl $0,quick; stop
    .type slow,@function
    slow: mpy $4,$4,$4; lnop; ai $3,$3,-1; brnz $3,slow; bi $0
    .size slow,.-slow; .balign 8
    .type quick,@function
    quick: nop; bi $0
    .size quick,.-quick"""


def test_the_profile_shares_cycles_out_by_function(cipherbed):
    run = simulate(cipherbed, PROFILED, "--profile")
    rows = re.findall(r"^ +(\d+) +[\d.]+% +(\d+) .*%  (.+)$", run.output, re.M)
    assert rows == [("67", "13", "slow"), ("39", "4", "(no function)"), ("19", "2", "quick")]
    assert run.counters[0]["cycles"] == 67 + 39 + 19


def test_the_listing_has_a_line_for_each_cycle(cipherbed):
    whole = simulate(cipherbed, PROFILED, "--pipeline", "0:1000").output.splitlines()
    assert [int(line.split()[0]) for line in whole[1:126]] == list(range(125))
    part = simulate(cipherbed, PROFILED, "--pipeline", "18:23").output.splitlines()
    assert part[:6] == [
        "   cycle  even pipe                          odd pipe",
        "      18  stall: branch miss",
        "      19  00010  mpy $4,$4,$4                00014  lnop",
        "      20  00018  ai $3,$3,-1",
        "      21  stall: waiting for $3",
        "      22                                     0001c  brnz $3,0x10",
    ]
    assert part[1:6] == whole[19:24] and "stopped" in part[6]


def test_the_listing_reads_back_as_the_same_code(plain):
    source = """shufb $1,$2,$3,$127; andbi $4,$5,-3; ahi $4,$5,-512; rotmi $4,$5,-7; il $6,-2
        ila $7,0x3ffff; ilhu $8,0x8000; lqd $9,-32($1); stqx $9,$7,$6; cwd $3,4($1); hbr .+64,$9
        hbra .-16,0x100; hbrp; rchcnt $3,$ch29; brnz $100,0; stop 0x123"""
    listing = simulate(plain, source, "--pipeline", "0:200").output
    lines = re.findall(r"(000\w\w)  (\w+(?: \S+)?)", listing)
    # A bare number where an offset belongs would be taken as the offset.
    again = "\n".join(re.sub(r"^(hbra? |brnz \S+,)0x", r"\1_start+0x", text) for _, text in lines)
    dumps = [binutils("objdump", "-s", "-j.text", assemble(text)) for text in (source, again)]
    assert dumps[0].split("Contents")[1] == dumps[1].split("Contents")[1]
