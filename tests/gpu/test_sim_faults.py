"""Each of the simulator's checks fires on a faulty kernel, and not on its correct twin."""

import pytest
from gpu.sim.device import HEADER, Device, DriverError, kernel, make, run
from hypothesis import given, settings
from hypothesis import strategies as st

# %r3 and %r4 point to the thread's word of `tile` and to its neighbour's in the warp; %r5 to that
# of the same lane in the other warp.
PRELUDE = """.shared .align 16 .b8 tile[256]; .shared .b32 next[64]; .local .align 4 .b8 own[8];
mad.lo.u32 %r3, %r2, 4, tile; xor.b32 %r4, %r3, 4; xor.b32 %r5, %r3, 128;
and.b32 %r1, %t, 1; setp.ne.u32 %p0, %r1, 0; setp.ge.u32 %p1, %t, 32;"""
BEFORE = ".const .b32 fixed = 1; .extern .shared .align 4 .b8 extra[];"
STORE = "st.shared.u32 [%r3], %t;"
FILL = STORE + " bar.sync 0;"
PAIR = "and.b32 %r6, %t, 30; shl.b32 %r6, 3, %r6;"

# Each case has a kernel with a ? in it, a faulty and a correct replacement for the ?, and the error
# that the faulty one must give.
TWINS = {
    "global load past the end": ("ld.global.u32 %r0, [%in+?];", 16, 12, "offset 16 of .* 16 bytes"),
    "global load before the start": ("ld.global.u8 %r0, [%in+?];", -1, 0, "bounds: offset -1 "),
    "global store": ("st.global.u32 [%mine+?], 0;", 4, 0, "ILLEGAL_ADDRESS.*thread 63.*bounds"),
    "global load by each lane": (
        "mad.wide.u32 %d0, %r1, ?, %in; ld.global.u32 %r0, [%d0];",
        16,
        12,
        "thread 1: .*bounds",
    ),
    "global load 4 GiB away": (
        "mad.wide.u32 %d0, %r1, ?, 0; mad.lo.u64 %d0, %d0, 4, %in; ld.global.u32 %r0, [%d0];",
        1 << 30,
        1,
        "thread 1: .*offset 4294967296 ",
    ),
    "unwritten words": (
        "? st.global.u32 [%mine], 0; ld.global.u32 %r0, [%mine];",
        "@!%p0",
        "",
        "thread 1: .*unwritten",
    ),
    "null pointer": ("mov.u64 %d0, ?; ld.u32 %r0, [%d0];", 0, "%in", "in no allocation"),
    "pointer sum in 32 bits": (
        "mov.b64 {%r0, %r1}, %in; add.cc.u32 %r0, %r0, 256; ?.u32 %r1, %r1, 0;"
        " mov.b64 %d0, {%r0, %r1}; ld.global.u32 %r0, [%d0+-256];",
        "add",
        "addc",
        "out of bounds",
    ),
    "shared address as global": (
        FILL + " cvta.shared.u64 %d0, tile; ld?.u32 %r0, [%d0];",
        ".global",
        "",
        "in no allocation",
    ),
    "constant written": (
        "mov.u64 %d0, ?; st.u32 [%d0], 0;",
        "fixed",
        "%mine",
        "another state space",
    ),
    "into the next shared array": (
        "st.shared.u32 [%r3+?], 0;",
        4,
        0,
        "shared store .* out of bounds",
    ),
    "table look-up": (
        FILL + " ld.shared.u32 %r0, [%r3+?];",
        128,
        0,
        "shared load .* out of bounds",
    ),
    "the end of a much-used table": (
        f"{FILL} mov.u32 %r7, 0; again: ld.shared.u32 %r0, [%r3]; add.u32 %r7, %r7, 1;"
        " setp.lt.u32 %p2, %r7, 200; @%p2 bra again;"
        " mov.u32 %r6, tile; ld.shared.u32 %r0, [%r6+?];",
        256,
        252,
        "out of bounds",
    ),
    "far table look-up": (FILL + " ld.shared.u32 %r0, [%r3+?];", 1 << 20, 0, "out of bounds"),
    "dynamic shared": (
        "setp.eq.u32 %p2, %t, 0; @%p2 st.shared.u32 [extra+?], 0;",
        8,
        4,
        "out of bounds",
    ),
    "local": ("st.local.u32 [own+?], 0;", 8, 4, "local store .* out of bounds"),
    "parameter": ("ld.param.u32 %r0, [output+?];", 8, 4, "parameter load .* out of bounds"),
    "misaligned global": ("ld.global.v2.u32 {%r0, %r1}, [%in+?];", 4, 8, "MISALIGNED_ADDRESS"),
    "misaligned shared": (FILL + " ld.shared.u32 %r0, [%r3+?];", 1, 0, "misaligned"),
    "misaligned local": ("st.local.u16 [own+?], 0;", 1, 2, "misaligned"),
    "unwritten global": ("st.global.? [%mine], 0; ld.u32 %r0, [%mine];", "u16", "u32", "unwritten"),
    "unwritten local": ("st.local.u32 [own], 0; ld.local.u32 %r0, [own+?];", 4, 0, "unwritten"),
    "unwritten shared": (f"? {FILL} ld.shared.u32 %r0, [%r4];", "@%p0", "", "unwritten"),
    "unwritten atomic": ("red.global.add.u32 [?], 1;", "%out", "%in", "atomic .* unwritten"),
    "read after write": (
        f"{FILL} {STORE} ?; ld.shared.u32 %r0, [%r5];",
        "bar.warp.sync -1",
        "bar.sync 0",
        "races with a (load|store) by thread",
    ),
    "read after write in a warp": (
        STORE + " ?; ld.shared.u32 %r0, [%r4];",
        "shfl.sync.bfly.b32 %r0, %t, 1, 31, -1",
        "bar.warp.sync -1",
        "thread 0: .* races with a store by thread 1",
    ),
    "write after read": (
        f"{FILL} ld.shared.u32 %r0, [%r4]; ? {STORE}",
        "",
        "bar.sync 0;",
        "store .* races with a load by thread (1|33) ",
    ),
    "write after many reads": (
        FILL + " ld.shared.u32 %r0, [tile]; ?; setp.eq.u32 %p2, %t, 0; @%p2 " + STORE,
        "bar.warp.sync -1",
        "bar.sync 0",
        "races with a load by warp 1",
    ),
    "write in the next turn of a loop": (
        f"mov.u32 %r7, 0; again: {FILL} ld.shared.u32 %r0, [%r4]; ?"
        " add.u32 %r7, %r7, 1; setp.lt.u32 %p2, %r7, 2; @%p2 bra again;",
        "",
        "bar.sync 0;",
        "races with a load",
    ),
    "write after write": ("st.shared.u32 [?], %t;", "tile", "%r3", "races with a store"),
    "bytes of one word": (
        "add.u32 %r6, %t, tile; st.shared.u8 [%r6], 0; ld.shared.u8 %r0, [%r6+?];",
        1,
        0,
        "races",
    ),
    "atomic against a load": (
        FILL + " red.shared.add.u32 [tile], 1; ? ld.shared.u32 %r0, [tile];",
        "",
        "bar.sync 0;",
        "races with a store",
    ),
    "the wrong lanes synchronise": (
        f"{PAIR} {STORE} bar.warp.sync %r6; xor.b32 %r4, %r3, ?; ld.shared.u32 %r0, [%r4];",
        8,
        4,
        "races with a store by thread 2",
    ),
    "producer arrives too soon": (
        "@%p1 bra produce; bar.sync 1, 64; ld.shared.u32 %r0, [%r5]; ret; produce: ?",
        "bar.arrive 1, 64; " + STORE,
        STORE + " bar.arrive 1, 64;",
        "races with a store",
    ),
    "lanes leave before a barrier": (
        "? bar.sync 0;",
        "@%p0 ret;",
        "",
        "never reaches this barrier",
    ),
    "a warp skips a barrier": ("@%p1 ret; bar.sync 0?;", "", ", 32", "barrier .32 of the block"),
    "barrier in both arms": (
        "@%p0 bra odd; ?.sync 0; ret; odd: ?.sync 0;",
        "bar",
        "barrier",
        "divergent barrier",
    ),
    "barrier number": ("bar.sync ?;", 16, 15, "no barrier 16"),
    "lanes skip a shuffle": (
        "@%p0 ret; shfl.sync.idx.b32 %r0, %t, 0, 31, ?;",
        -1,
        "0x55555555",
        "never reaches this instruction .* 0xaaaaaaaa have exited",
    ),
    "lanes skip a vote": (
        "@%p0 vote.sync.any.pred %p2, %p0, ?; bar.sync 0;",
        -1,
        "0xaaaaaaaa",
        "mask 0xffffffff never reaches",
    ),
    "lane outside its mask": ("bar.warp.sync ?;", -2, -1, "not in its own member mask"),
    "shuffle from outside": (
        PAIR + " shfl.sync.bfly.b32 %r0, %t, ?, 31, %r6;",
        2,
        1,
        "takes no part",
    ),
    "jump table": ("to: .branchtargets a, a; brx.idx ?, to; a:", 2, 1, "past the list"),
    "trap": ("setp.eq.u32 %p2, %t, ?; @%p2 trap;", 35, 64, "thread 35: .* trap"),
    "runaway": (
        "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 2; setp.ne.u32 %p2, %r0, ?; @%p2 bra again;",
        1001,
        1000,
        "LAUNCH_TIMEOUT.*runaway",
    ),
    "carry taken as a borrow": ("?.cc.u32 %r0, 0, 0; subc.u32 %r0, 0, 0;", "add", "sub", "mixes"),
}


@pytest.mark.parametrize("name", TWINS)
def test_check(name):
    body, wrong, right, complaint = TWINS[name]

    def attempt(filling):
        with Device(instruction_limit=5000) as device:
            ptx = kernel(PRELUDE + body.replace("?", str(filling)), BEFORE)
            device.run(ptx, [0] * 4, threads=64, shared=8)

    attempt(right)
    with pytest.raises(DriverError, match=complaint):
        attempt(wrong)


def test_a_block_cannot_read_what_the_last_one_left():
    body = """.shared .b64 word; setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u64 [word], 1;
    bar.sync 0; mov.u32 %r1, word;"""
    body += "ld.shared.u32 %r0, [%r1];" * 200
    run(body)
    with pytest.raises(DriverError, match=r"block \(1,0,0\).*unwritten"):
        run(body, blocks=2)


def line_of(ptx, text):
    return ptx[: ptx.index(text)].count("\n") + 1


def test_a_fault_names_the_kernel_and_the_line():
    ptx = kernel("/* two\nlines */\ntrap;")
    complaint = f"test, PTX line {line_of(ptx, 'trap')}, block"
    with Device() as device, pytest.raises(DriverError, match=complaint):
        device.run(ptx)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("frobnicate.b32 %r0, %r1;", "unknown instruction `frobnicate.b32`"),
        ("add.f32 %r0, %r1, %r2;", "unknown instruction `add.f32`"),
        ("add.u32.nope %r0, %r1, %r2;", "unknown instruction `add.u32.nope`"),
        ("mul.u32 %r0, %r1, %r2;", "unknown instruction `mul.u32`"),
        ("mul.wide.u64 %d0, %d1, %d2;", "unknown instruction"),
        ("add %r0, %r1, %r2;", "unknown instruction `add`"),
        ("add.u32 %r0, %r1;", "expected `,`, not `;`"),
        ("add.u32 %r0, %r1, %r2, %r3;", "expected `;`, not `,`"),
        ("add.u32 %r0, %r1, %r16;", "`%r16` is not declared"),
        ("mov.u32 %r0, %clock;", "`%clock` is not declared, or not supported"),
        ("add.u64 %d0, %d1, %r2;", "a register of 32 bits stands where 64"),
        ("mov.u32 %laneid, 0;", "`%laneid` cannot be written"),
        ("mov.u64 %d0, 0x10000000000000000;", ".* is not a 64-bit integer"),
        ("@%r0 ret;", "a guard must be a predicate"),
        ("bra nowhere;", "there is no label `nowhere`"),
        ("twice: twice:", "`twice` is defined twice"),
        ("st.param.u64 [input], 0;", "this state space cannot be written"),
        ("ld.shared.u32 %r0, [input];", "`input` is in another state space"),
        ("call printf;", "`printf` is not a device function"),
        (".shared .b8 big[49153];", "more than 49152 bytes of static shared"),
        (".local .b8 big[524289];", "more than 524288 bytes of local"),
        (".tex .b32 x;", "unknown directive `.tex`"),
        pytest.param("{" * 200 + "}" * 200, "braces are more than", id="deep"),
    ],
)
def test_malformed_ptx(text, complaint):
    ptx = kernel(text)
    complaint = f"INVALID_PTX: PTX line {line_of(ptx, text)}: {complaint}"
    with Device() as device, pytest.raises(DriverError, match=complaint):
        device.function(ptx)


@pytest.mark.parametrize(
    ("ptx", "complaint"),
    [
        ("", "expected `.version`, but the text ends"),
        ("\x7fELF", "expected `.version`"),
        (HEADER.replace("64", "32"), "expected `64`"),
        (HEADER, "NOT_FOUND: the module has no kernel `test`"),
        (kernel("")[:-3], "expected `}`, but the text ends"),
        (kernel("/*"), "a comment never ends"),
        (kernel("", ".const .b8 a[1] = {1, 2};"), "too many initial values"),
        (kernel("call f;", ".func f { call f; }"), "recursive"),
        (kernel("call f;", ".func f(.param .b32 x) { }"), "does not match the parameters"),
    ],
    ids=range(9),
)
def test_malformed_modules(ptx, complaint):
    with Device() as device, pytest.raises(DriverError, match=complaint):
        device.function(ptx)


def test_line_endings_and_debugging_directives_change_nothing():
    before = '.file 1 "a{.cu"\n.section .debug_str { .b8 0 }'
    ptx = kernel('.loc 1 2 3\n.pragma "nounroll}";\nst.global.u32 [%mine], 5; // }', before)
    with Device() as device:
        assert device.run(ptx.replace("\n", "\r\n"), threads=1) == [5]


@settings(max_examples=300)
@given(st.sampled_from(sorted(TWINS)), st.data())
def test_a_mistyped_kernel_runs_or_is_refused_with_a_reason(name, data):
    body, _, right, _ = TWINS[name]
    words = kernel(PRELUDE + body.replace("?", str(right)), BEFORE).split(" ")
    index = len(words) - data.draw(st.integers(1, len(words)))
    words[index] = data.draw(st.sampled_from(["", *words]))
    with Device(instruction_limit=2000) as device:
        try:
            function = device.function(" ".join(words))
            device.launch(function, device.upload(bytes(16)), make("cuMemAlloc", 256), shared=8)
            device.download(device.upload(b"."), 1)
            assert device.counters.launches == 1
        except DriverError as error:
            assert "PTX line" in str(error) or "no kernel" in str(error)
