"""DMA, the shared bus and mailboxes."""

import random
import subprocess

import pytest
from cell.simulating import assemble, dma, simulate, wait_for_tags, write_channel

PUT, GET, FENCE, LIST = 0x20, 0x40, 2, 4
LOCAL, INPUT, OUTPUT = 0x10000, 0x5_0000_0000, 0x100000
DATA = random.Random(2).randbytes(32768)


@pytest.fixture
def run(cipherbed, tmp_path):
    """Runs a program with DATA at INPUT. What it left at OUTPUT is the result's `memory`."""
    (tmp_path / "in").write_bytes(DATA)
    files = ("--input", f"{INPUT}:{tmp_path}/in", "--output", f"{OUTPUT}:32768:{tmp_path}/out")

    def with_memory(source, *options, status=0):
        done = simulate(cipherbed, source + "\nstop", *files, *options, status=status)
        assert (tmp_path / "out").exists() == (status == 0)
        done.memory = b"" if status else (tmp_path / "out").read_bytes()
        return done

    return with_memory


@pytest.mark.parametrize(("offset", "size"), [(0, 0), (3, 1), (6, 2), (12, 4), (8, 8), (16, 16384)])
def test_a_transfer_moves_exactly_its_bytes(run, offset, size):
    get = dma(GET, LOCAL + offset, INPUT + offset, size, 31)
    done = run(
        get + dma(PUT | FENCE, LOCAL + offset, OUTPUT + offset, size, 31) + wait_for_tags(1 << 31)
    )
    assert done.memory == (bytes(offset) + DATA[offset : offset + size]).ljust(32768, b"\0")
    assert (done.counters[0]["dma_commands"], done.counters[0]["dma_bytes"]) == (2, 2 * size)


def test_a_list_gathers(run):
    elements = "\nstop; .balign 8; list: .long 32,256, 4,1032, 16,64"
    gather = dma(GET | LIST, LOCAL, "list", 24).replace(write_channel(17, 0), write_channel(17, 5))
    done = run(gather + wait_for_tags() + dma(PUT, LOCAL, OUTPUT, 64) + wait_for_tags() + elements)
    assert done.memory[:64] == DATA[256:288] + bytes(8) + DATA[1032:1036] + bytes(4) + DATA[64:80]


def test_data_arrive_only_when_the_transfer_ends(run):
    done = run(f"{dma(GET, LOCAL, INPUT, 16)} lqa $10,{LOCAL}\n{wait_for_tags()} lqa $11,{LOCAL}")
    assert (done.register(10), done.register(11)) == (0, int.from_bytes(DATA[:16]))


def test_code_can_be_fetched_over_code(run):
    call = "brsl $0,old; wrch $ch28,$3\n"
    swap = dma(PUT, "new", OUTPUT, 16) + dma(GET | FENCE, "old", OUTPUT, 16) + wait_for_tags()
    code = "stop; .balign 16; old: il $3,1; bi $0; .balign 16; new: il $3,2; bi $0; lnop; lnop"
    assert run(call + swap + call + code).mail == [1, 2]


@pytest.mark.parametrize(("condition", "status"), [(0, 0), (1, 0b010), (2, 0b110)])
def test_tag_status_at_once_for_any_and_for_all(run, condition, status):
    gets = dma(GET, LOCAL, INPUT, 16, 1) + dma(GET, LOCAL + 16, INPUT, 16384, 2)
    done = run(gets + wait_for_tags(0b110, condition) + "rdch $10,$ch12")
    assert (done.scalar(126), done.scalar(10)) == (status, 0b110)


def test_a_transfer_takes_its_latency_and_a_slot_for_each_line(run):
    def cycles(offset, size):
        listing = run(
            dma(GET, LOCAL, INPUT + offset, size) + wait_for_tags(), "--pipeline", "0:9999"
        )
        lines = listing.output.splitlines()
        issued, stopped = (next(x for x in lines if word in x) for word in ("$ch21", "  stop"))
        return int(stopped.split()[0]) - int(issued.split()[0]) - 1

    assert [cycles(0, 128), cycles(16, 128), cycles(0, 16384)] == [320, 336, 304 + 2048]


def test_spus_share_the_bus(run):
    source = dma(GET, LOCAL, INPUT, 16384) + wait_for_tags()
    [alone] = run(source).counters
    together = [counters["cycles"] for counters in run(source, "--spus", 16).counters]
    assert together == [alone["cycles"] + 2048 * turn for turn in range(16)]


def test_a_seventeenth_command_blocks(run):
    sixteen = dma(GET, LOCAL, INPUT, 16384) * 16 + "rchcnt $10,$ch21\n"
    done = run("rchcnt $11,$ch21\n" + sixteen)
    assert (done.scalar(11), done.scalar(10), done.counters[0]["stall_dma"]) == (16, 0, 0)
    assert run(sixteen + dma(GET, LOCAL, INPUT, 16)).counters[0]["stall_dma"] > 0


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (dma(GET, LOCAL, INPUT, 16400), "at most 16384"),
        (dma(GET, LOCAL, INPUT, 12), "1, 2, 4, 8 or a multiple of 16"),
        (dma(GET, LOCAL + 8, INPUT + 8, 16), "aligned to 16"),
        (dma(GET, LOCAL + 2, INPUT + 2, 4), "aligned to the size"),
        (dma(GET, LOCAL + 4, INPUT + 8, 4), "same low four bits"),
        (dma(GET, 0x3FFF0, INPUT, 32), "past the end of the local store"),
        (dma(GET, 0xFFFFFFF0, INPUT, 32), "past the end of the local store"),
        (dma(GET, LOCAL, INPUT + 32752, 32), "0x500007ff0: that memory is not mapped"),
        (dma(GET, LOCAL, 0, 16), "not mapped"),
        (dma(PUT, LOCAL, INPUT, 16), "read-only"),
        (dma(GET, LOCAL, INPUT, 16, 32), "tags run from 0 to 31"),
        (dma(0xD0, LOCAL, INPUT, 128), "command 0xd0 is not simulated"),
        (dma(GET | LIST, LOCAL, 4, 8), "bad DMA list"),
        (dma(GET | LIST, LOCAL, 0x3FFF8, 16), "bad DMA list"),
        (dma(GET | LIST, LOCAL, "1f", 8) + "stop; .balign 8; 1: .long 1<<31,0", "stall-and-notify"),
        (write_channel(23, 3), "must be 0, 1 or 2"),
        ("rdch $3,$ch24", "would block for ever"),
        ("rdch $3,$ch28", "can only be written"),
        ("wrch $ch29,$3", "can only be read"),
        ("rdch $3,$ch0", "channel 0 is not simulated"),
        ("rdch $3,$ch29", "waiting for a word from the PPU"),
    ],
    ids=lambda value: "" if "$" in value else value,
)
def test_misuse_stops_with_the_address_and_the_cause(run, source, words):
    error = run(source, status=1).error
    instructions = source.split("stop")[0].count("$") - source.count("$ch")
    assert f"SPU 0 at 0x{4 * (instructions - 1):05x}: " in error and words in error


def test_mail_keeps_its_order_through_a_queue_of_four(run):
    source = """
        rchcnt $10,$ch29; rdch $4,$ch29; rchcnt $11,$ch29
        1: a $5,$4,$3; wrch $ch28,$5; rdch $4,$ch29; brnz $4,1b
        wrch $ch30,$3"""
    mail = [f"--mail={word}" for word in (10, 20, 30, 40, 50, 60, 0)]
    done = run(source, *mail)
    assert done.mail == [10, 20, 30, 40, 50, 60, 0]
    assert (done.scalar(10), done.scalar(11)) == (0, 3)
    assert run(source, *mail, "--spus", 2).mail[:4] == [10, 11, 20, 21]


def test_events_come_in_order_of_simulated_time(run):
    countdown = "sfi $4,$3,3; shli $4,$4,16; 1: ai $4,$4,-1; brnz $4,1b; wrch $ch28,$3"
    assert run(countdown, "--spus", 3).mail == [2, 1, 0]


def test_the_decrementer_counts_down(run):
    assert run(write_channel(7, 100) + "nop\n" * 410 + "rdch $10,$ch8").scalar(10) == 90


def test_the_library_as_a_ppu_uses_it(cipherbed):
    source = f"""
        rdch $3,$ch3; rdch $4,$ch4; wrch $ch28,$3; wrch $ch28,$4; stop 5; stop 6
        countdown: il $3,100; 1: mpy $4,$4,$4; ai $3,$3,-1; brnz $3,1b; stop
        fetch: {dma(GET, 0x2000, 0x1000, 16)} stop"""
    driver, elf = cipherbed.build / "tests/sim-driver", assemble(source).read_bytes()
    done = subprocess.run([driver], input=elf, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
