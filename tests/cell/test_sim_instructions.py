"""Every instruction against the ISA's definition, with every engine and on a big-endian host."""

import operator
import random
import re
import shutil
from functools import cache

import pytest
from cell.simulating import Run, assemble, binutils, dma, simulate, wait_for_tags
from support.library import BUILD

ONES = (1 << 128) - 1
BYTE, HALF, WORD = 8, 16, 32
SIZES = {"b": BYTE, "h": HALF, "": WORD}


def split(value, bits):
    return [value >> shift & (1 << bits) - 1 for shift in range(128 - bits, -1, -bits)]


def join(lanes, bits):
    return sum((lane & (1 << bits) - 1) << bits * i for i, lane in enumerate(reversed(lanes)))


def signed(value, bits=16):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def rotate(value, count, bits):
    return (value << count % bits | value >> bits - count % bits) % (1 << bits)


def shuffle(a, b, c):
    source = split(a, BYTE) + split(b, BYTE)
    return join(
        [{4: 0, 5: 0, 6: 0xFF, 7: 0x80}.get(n >> 5, source[n % 32]) for n in split(c, 8)], 8
    )


def insertion(address, size):
    control = list(range(16, 32))
    start = address % 16 // size * size
    control[start : start + size] = range(4 - size, 4) if size < 4 else range(size)
    return join(control, BYTE)


# mnemonic: (operands, the immediate's range, a function of the operands that are read)
MODEL = {}


def define(name, operands, function, immediates=range(0)):
    MODEL[name] = (operands, immediates, function)


def lanewise(name, bits, function, operands="t,a,b", immediates=None):
    def whole(*values):
        return join(list(map(function, *(split(value, bits) for value in values))), bits)

    define(name, operands, whole)
    if immediates:
        define(
            f"{name}i", "t,a,i", lambda a, i: whole(a, join([i] * (128 // bits), bits)), immediates
        )


def quadword(name, function, immediates):
    define(name, "t,a,b", lambda a, b: function(a, b >> 96) & ONES)
    define(f"{name}i", "t,a,i", lambda a, i: function(a, i) & ONES, immediates)
    if name.endswith("by"):
        define(f"{name}bi", "t,a,b", lambda a, b: function(a, b >> 99) & ONES)


def define_width(suffix, bits):
    i10 = range(-128, 128) if bits == BYTE else range(-512, 512)
    lanewise(f"ceq{suffix}", bits, lambda a, b: -(a == b), immediates=i10)
    lanewise(
        f"cgt{suffix}", bits, lambda a, b: -(signed(a, bits) > signed(b, bits)), immediates=i10
    )
    lanewise(f"clgt{suffix}", bits, lambda a, b: -(a > b), immediates=i10)
    for name, function in ("and", operator.and_), ("or", operator.or_), ("xor", operator.xor):
        lanewise(name + suffix, bits, function, immediates=i10)
        if suffix:
            del MODEL[name + suffix]
    count = 128 // bits
    define(f"gb{suffix}", "t,a", lambda a: join(split(a, bits), 1) << 96)
    define(f"fsm{suffix}", "t,a", lambda a: join([-n for n in split(a >> 96, 1)[-count:]], bits))
    if bits == BYTE:
        return
    wide, right = 2 * bits, range(1 - 2 * bits, 1)
    lanewise(f"a{suffix}", bits, operator.add, immediates=i10)
    lanewise(f"sf{suffix}", bits, lambda a, b: b - a, immediates=i10)
    lanewise(f"shl{suffix}", bits, lambda a, b: a << b % wide, immediates=range(wide))
    lanewise(f"rot{suffix}", bits, lambda a, b: rotate(a, b, bits), immediates=range(-64, 64))
    lanewise(f"rot{suffix}m", bits, lambda a, b: a >> -b % wide, immediates=right)
    lanewise(f"rotma{suffix}", bits, lambda a, b: signed(a, bits) >> -b % wide, immediates=right)


def define_insertion(letter, size):
    define(f"c{letter}x", "t,a,b", lambda a, b: insertion((a >> 96) + (b >> 96), size))
    define(f"c{letter}d", "t,i(a)", lambda i, a: insertion((a >> 96) + i, size), range(64))


for width in SIZES.items():
    define_width(*width)
for scalar in {"b": 1, "h": 2, "w": 4, "d": 8}.items():
    define_insertion(*scalar)
lanewise("cg", WORD, lambda a, b: a + b >> 32)
lanewise("bg", WORD, lambda a, b: int(b >= a))
lanewise("addx", WORD, lambda t, a, b: a + b + t % 2, "u,a,b")
lanewise("cgx", WORD, lambda t, a, b: a + b + t % 2 >> 32, "u,a,b")
lanewise("sfx", WORD, lambda t, a, b: b - a - (1 - t % 2), "u,a,b")
lanewise("bgx", WORD, lambda t, a, b: int(b >= a if t % 2 else b > a), "u,a,b")
lanewise("mpy", WORD, lambda a, b: signed(a) * signed(b), immediates=range(-512, 512))
lanewise("mpyu", WORD, lambda a, b: a % 65536 * (b % 65536), immediates=range(-512, 512))
lanewise("mpya", WORD, lambda a, b, c: signed(a) * signed(b) + c, "t,a,b,c")
lanewise("mpyh", WORD, lambda a, b: (a >> 16) * (b % 65536) << 16)
lanewise("mpys", WORD, lambda a, b: signed(a) * signed(b) >> 16)
lanewise("mpyhh", WORD, lambda a, b: signed(a >> 16) * signed(b >> 16))
lanewise("mpyhhu", WORD, lambda a, b: (a >> 16) * (b >> 16))
lanewise("mpyhha", WORD, lambda t, a, b: t + signed(a >> 16) * signed(b >> 16), "u,a,b")
lanewise("mpyhhau", WORD, lambda t, a, b: t + (a >> 16) * (b >> 16), "u,a,b")
lanewise("andc", WORD, lambda a, b: a & ~b)
lanewise("orc", WORD, lambda a, b: a | ~b)
lanewise("nand", WORD, lambda a, b: ~(a & b))
lanewise("nor", WORD, lambda a, b: ~(a | b))
lanewise("eqv", WORD, lambda a, b: ~(a ^ b))
lanewise("selb", 1, lambda a, b, c: b if c else a, "t,a,b,c")
lanewise("clz", WORD, lambda a: 32 - a.bit_length(), "t,a")
lanewise("cntb", BYTE, int.bit_count, "t,a")
lanewise("avgb", BYTE, lambda a, b: (a + b + 1) // 2)
lanewise("absdb", BYTE, lambda a, b: abs(a - b))
lanewise("sumb", WORD, lambda a, b: sum(split(b, BYTE)) << 16 | sum(split(a, BYTE)))
lanewise("xsbh", HALF, lambda a: signed(a, 8), "t,a")
lanewise("xshw", WORD, lambda a: signed(a, 16), "t,a")
lanewise("xswd", 64, lambda a: signed(a, 32), "t,a")
quadword("shlqbi", lambda a, n: a << n % 8, range(8))
quadword("rotqbi", lambda a, n: rotate(a, n % 8, 128), range(8))
quadword("rotqmbi", lambda a, n: a >> -n % 8, range(-7, 1))
quadword("shlqby", lambda a, n: a << n % 32 * 8, range(32))
quadword("rotqby", lambda a, n: rotate(a, n % 16 * 8, 128), range(-64, 64))
quadword("rotqmby", lambda a, n: a >> -n % 32 * 8, range(-31, 1))
define("shufb", "t,a,b,c", shuffle)
define("orx", "t,a", lambda a: ((a | a >> 32 | a >> 64 | a >> 96) << 96) & ONES)
define("il", "t,i", lambda i: join([i] * 4, WORD), range(-32768, 32768))
define("ila", "t,i", lambda i: join([i] * 4, WORD), range(1 << 18))
define("ilh", "t,i", lambda i: join([i] * 8, HALF), range(65536))
define("ilhu", "t,i", lambda i: join([i, 0] * 4, HALF), range(65536))
define("iohl", "u,i", lambda t, i: t | join([i] * 4, WORD), range(65536))
define("fsmbi", "t,i", lambda i: join([-n for n in split(i, 1)[-16:]], BYTE), range(65536))


@cache
def computing_program():
    """Source that puts every result at address 0, and the cases in order."""
    rng = random.Random(1)
    pool = [rng.getrandbits(128) for _ in range(64)]
    for bits in [BYTE, HALF, WORD, WORD] * 24:
        edges = [0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1, bits, -bits, rng.randrange(-70, 70)]
        pool.append(join(rng.choices(edges, k=128 // bits), bits))
    lines, cases = [], []
    for name, (operands, immediates, function) in MODEL.items():
        for _ in range(40):
            registers = rng.sample(range(128), 4)  # so that operands often share one
            chosen = {letter: rng.choice(registers) for letter in "tuabc"}
            held = {
                chosen[letter]: rng.randrange(len(pool)) for letter in "uabc" if letter in operands
            }
            values = {x: pool[held[chosen[x]]] for x in "uabc" if x in operands}
            words = {letter: f"${number}" for letter, number in chosen.items()}
            if immediates:
                ends = [immediates[0], immediates[-1], 0]
                values["i"] = rng.choice(ends + rng.choices(immediates, k=12))
                words["i"] = str(values["i"])
            text = f"{name} {''.join(words.get(letter, letter) for letter in operands)}"
            lines += [f"lqa ${number},pool+{16 * index}" for number, index in held.items()]
            lines += [text, f"stqa {words[operands[0]]},results+{16 * len(cases)}"]
            read = [values[letter] for letter in operands if letter in values]
            cases.append((f"{text} of {[hex(value) for value in read]}", function(*read)))
    size = 16 * len(cases)
    for start in range(0, size, 16384):
        lines.append(dma(0x20, f"results+{start}", start, min(16384, size - start)))
    lines += [wait_for_tags(), "stop", ".data", ".balign 16", "pool:"]
    lines += [f".octa {value}" for value in pool]
    return "\n".join([*lines, f".lcomm results,{size}"]), cases


@pytest.fixture(params=["portable", "avx2", "compiled"])
def engine(request, cipherbed):
    return [cipherbed.build / "bin/spusim", "--engine", request.param]


@pytest.fixture
def big_endian():
    files = BUILD / "lib/ppu"
    if not (shutil.which("qemu-ppc64") and files.exists()):
        pytest.skip("needs QEMU and the PowerPC cross compiler")
    return ["qemu-ppc64", "-cpu", "power7", "-L", files / "root", files / "programs/bin/spusim"]


def check_computing(command, tmp_path):
    source, cases = computing_program()
    run = simulate(command, source, "--output", f"0:{16 * len(cases)}:{tmp_path}/results")
    results = (tmp_path / "results").read_bytes()
    for i, (text, expected) in enumerate(cases):
        assert results[16 * i : 16 * i + 16].hex() == f"{expected:032x}", text
    return run


def test_computing_instructions_follow_the_isa(engine, tmp_path):
    check_computing(engine, tmp_path)


def test_a_big_endian_host_gives_the_same_results_and_cycles(big_endian, plain, tmp_path):
    assert check_computing(big_endian, tmp_path).output == check_computing(plain, tmp_path).output


def test_results_validated_on_hardware(engine, shared):
    run = Run(engine, "--cases", shared / "spu/hardware-results.txt")
    assert run.output == "137 passed, 0 failed\n"


def test_loads_and_stores_ignore_low_bits_and_wrap(engine):
    source = """
        ila $4,data+7; il $5,-32; ilhu $6,4; a $6,$6,$4
        lqd $10,16($4); lqx $11,$4,$5; lqa $12,data+32; lqr $13,data; lqd $14,-16($6)
        stqd $10,48($6); ai $7,$5,96; stqx $11,$4,$7; stqa $12,data+80; stqr $13,data+96
        lqa $20,data+48; lqa $21,data+64; lqa $22,data+80; lqa $23,data+96
        stop
        .balign 16; .octa 1, 2
        data: .octa 3, 4, 5, 0, 0, 0, 0"""
    run = simulate(engine, source)
    assert [run.register(n) for n in range(10, 15)] == [4, 1, 5, 3, 2]
    assert [run.register(n) for n in range(20, 24)] == [4, 1, 5, 3]


def test_code_that_is_overwritten_runs_anew(engine):
    source = """
        brsl $0,patched; wrch $ch28,$3
        lqa $4,patch; stqa $4,patched; sync
        brsl $0,patched; wrch $ch28,$3; stop
        .balign 16; patched: il $3,1; bi $0
        .balign 16; patch: il $3,2; bi $0; lnop; lnop"""
    assert simulate(engine, source).mail == [1, 2]


def test_more_code_than_the_caches_hold(cipherbed):
    """Each entry into a long run makes new blocks, over 10 MiB in all, with 2500 constants."""
    body = "".join(f"ila $5,{n}; a $3,$3,$5\n" for n in range(2500))
    source = f"""
        ila $4,body; il $6,800
        next: bisl $0,$4; ai $4,$4,8; ai $6,$6,-1; brnz $6,next
        wrch $ch28,$3; stop
        body: {body} bi $0"""
    assert simulate(cipherbed, source).mail == [
        sum(sum(range(n, 2500)) for n in range(800)) % 2**32
    ]


CONDITIONS = {"z": [1, 0, 0], "nz": [0, 1, 1], "hz": [1, 1, 0], "hnz": [0, 0, 1]}


def test_conditional_branches(cipherbed):
    source, expected = "", []
    for condition, outcomes in CONDITIONS.items():
        for value, taken in zip([0, 0x10000, 1], outcomes, strict=True):
            for branch in f"br{condition} $4,1f", f"bi{condition} $4,$5":
                source += f"lqr $4,2f; ila $5,1f+3; il $3,1; {branch}; il $3,0; br 1f\n"
                source += f".balign 16; 2: .long {value},7,7,7; 1: wrch $ch28,$3\n"
                expected.append(taken)
    assert simulate(cipherbed, source + "stop").mail == expected


def test_jumps_and_links(cipherbed):
    source = """
        br 1f; stop 1; 1: bra 1f; stop 2
        1: brsl $10,1f; stop 3; 1: brasl $11,1f; stop 4
        1: ila $12,1f; bisl $12,$12; stop 5; 1: ila $4,1f; bi $4; stop 6
        1: bisled $13,$0; il $14,1; mtspr $sp1,$14; mfspr $14,$sp1; dsync; stop 0x2000"""
    run = simulate(cipherbed, source)
    assert "stopped at 0x0004c with signal 0x2000" in run.output
    assert [run.register(n) for n in range(10, 15)] == [20 << 96, 28 << 96, 40 << 96, 60 << 96, 0]


@pytest.mark.parametrize("name", ["heq", "hgt", "hlgt"])
def test_halts(cipherbed, name):
    for a, b in (5, 5), (-1, 5), (5, -1):
        halts = {"heq": a == b, "hgt": a > b, "hlgt": a % 2**32 > b % 2**32}[name]
        for halt in f"{name} $4,$5", f"{name}i $4,{b}":
            run = simulate(
                cipherbed, f"il $4,{a}; il $5,{b}; {halt}; il $6,1; stop", status=int(halts)
            )
            assert ("at 0x00008: a halt" in run.error, run.scalar(6)) == (halts, int(not halts))


OTHERS = """lqd lqx lqa lqr stqd stqx stqa stqr br bra brsl brasl bi bisl bisled brz brnz brhz brhnz
    biz binz bihz bihnz heq heqi hgt hgti hlgt hlgti hbr hbra hbrr rdch wrch rchcnt mfspr mtspr
    nop lnop sync dsync stop stopd"""


def test_every_opcode_that_gnu_knows_is_implemented_or_refused_by_name(plain):
    source = "\n".join(f".long {opcode << 21}" for opcode in range(2048))
    listing = binutils("objdump", "-dz", assemble(source))
    names = re.findall(r"^ +\w+:\t[\w ]+\t(\S+)", listing, re.M)
    assert len(names) == 2048
    implemented = {*MODEL, *OTHERS.split()}
    assert implemented <= {*names}

    image = assemble(".long 0x12345678; stop").read_bytes()
    elf = assemble(source).with_name("one.elf")
    edges = [i for i in range(2048) if len({*names[max(i - 1, 0) : i + 2]}) > 1]
    for opcode in edges:
        name = names[opcode]
        elf.write_bytes(image.replace(b"\x12\x34\x56\x78", (opcode << 21).to_bytes(4)))
        run = Run(plain, "--pipeline", "0:1", "--max-cycles", 50, elf, status=None)
        if name in implemented:
            assert re.search(r" 00000  (\w+)", run.output)[1] == name
            assert not re.search("illegal|floating|interrupts", run.error)
        elif name == ".long":
            assert f"at 0x00000: illegal instruction 0x{opcode << 21:08x}" in run.error
        else:
            assert re.fullmatch("iret|d?f.*|cfltu|cflts|c[su]flt", name)
            reason = "interrupts are" if name == "iret" else "floating point is"
            assert f"at 0x00000: {name}: {reason} not simulated" in run.error
