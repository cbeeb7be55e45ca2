"""The SPU's integer instructions: their operands, encodings, pipes and latencies."""

from collections.abc import Sequence
from dataclasses import dataclass

EVEN, ODD = 0, 1
LOCAL_STORE_BYTES = 256 * 1024


@dataclass(frozen=True)
class Field:
    """An operand's place in the instruction word. It is stored less its `scale` lowest bits."""

    shift: int
    width: int
    lowest: int
    highest: int
    scale: int = 0
    relative: bool = False


FIELDS = {
    "t": Field(0, 7, 0, 127),
    "t4": Field(21, 7, 0, 127),  # the target of a four-register instruction
    "a": Field(7, 7, 0, 127),
    "b": Field(14, 7, 0, 127),
    "c": Field(0, 7, 0, 127),  # a source where others have their target
    "channel": Field(7, 7, 0, 127),
    "i7": Field(14, 7, -64, 127),
    "i10": Field(14, 10, -512, 511),
    "i16": Field(7, 16, -32768, 65535),
    "i18": Field(7, 18, 0, 2**18 - 1),
    "signal": Field(0, 14, 0, 2**14 - 1),
    "offset": Field(14, 10, -512, 511, scale=4),
    "absolute": Field(7, 16, 0, 65535, scale=2),
    "relative": Field(7, 16, -65536, 65535, scale=2, relative=True),  # wraps with the local store
    "hinted": Field(0, 9, -256, 255, scale=2, relative=True),
}
REGISTER_FIELDS = {"t", "t4", "a", "b", "c"}


@dataclass(frozen=True, eq=False)
class Opcode:
    name: str
    bits: int  # the instruction word with every operand zero
    fields: tuple[str, ...]  # in the assembler's order
    pipe: int
    latency: int
    writes: bool  # the first operand is its target
    reads: tuple[int, ...]  # which operands are source registers


# Pipe, latency, operands, and mnemonics with their opcodes, left-aligned in 11 bits.
# "+t" is a target that is also read.
_TABLE = [
    (EVEN, 2, "t a b", "a=0c0 ah=0c8 sf=040 sfh=048 cg=0c2 bg=042"),
    (EVEN, 2, "t a b", "and=0c1 andc=2c1 or=041 orc=2c9 xor=241 nand=0c9 nor=049 eqv=249"),
    (EVEN, 2, "t a b", "ceq=3c0 ceqh=3c8 ceqb=3d0 cgt=240 cgth=248 cgtb=250"),
    (EVEN, 2, "t a b", "clgt=2c0 clgth=2c8 clgtb=2d0"),
    (EVEN, 2, "+t a b", "addx=340 sfx=341 cgx=342 bgx=343"),
    (EVEN, 2, "t a", "clz=2a5 xsbh=2b6 xshw=2ae xswd=2a6"),
    (EVEN, 2, "t a i10", "ai=0e0 ahi=0e8 sfi=060 sfhi=068 andi=0a0 andhi=0a8 andbi=0b0"),
    (EVEN, 2, "t a i10", "ori=020 orhi=028 orbi=030 xori=220 xorhi=228 xorbi=230"),
    (EVEN, 2, "t a i10", "ceqi=3e0 ceqhi=3e8 ceqbi=3f0 cgti=260 cgthi=268 cgtbi=270"),
    (EVEN, 2, "t a i10", "clgti=2e0 clgthi=2e8 clgtbi=2f0"),
    (EVEN, 2, "t4 a b c", "selb=400"),
    (EVEN, 2, "t i16", "il=204 ilh=20c ilhu=208"),
    (EVEN, 2, "+t i16", "iohl=304"),
    (EVEN, 2, "t i18", "ila=210"),
    (EVEN, 2, "a b", "heq=3d8 hgt=258 hlgt=2d8"),
    (EVEN, 2, "a i10", "heqi=3f8 hgti=278 hlgti=2f8"),
    (EVEN, 4, "t a b", "shl=05b shlh=05f rot=058 roth=05c rotm=059 rothm=05d"),
    (EVEN, 4, "t a b", "rotma=05a rotmah=05e absdb=053 avgb=0d3 sumb=253"),
    (EVEN, 4, "t a i7", "shli=07b shlhi=07f roti=078 rothi=07c rotmi=079 rothmi=07d"),
    (EVEN, 4, "t a i7", "rotmai=07a rotmahi=07e"),
    (EVEN, 4, "t a", "cntb=2b4"),
    (EVEN, 7, "t a b", "mpy=3c4 mpyu=3cc mpyh=3c5 mpys=3c7 mpyhh=3c6 mpyhhu=3ce"),
    (EVEN, 7, "+t a b", "mpyhha=346 mpyhhau=34e"),
    (EVEN, 7, "t a i10", "mpyi=3a0 mpyui=3a8"),
    (EVEN, 7, "t4 a b c", "mpya=600"),
    (EVEN, 0, "", "nop=201"),
    (ODD, 4, "t4 a b c", "shufb=580"),
    (ODD, 4, "t a b", "shlqbi=1db shlqby=1df shlqbybi=1cf rotqbi=1d8 rotqby=1dc rotqbybi=1cc"),
    (ODD, 4, "t a b", "rotqmbi=1d9 rotqmby=1dd rotqmbybi=1cd cbx=1d4 chx=1d5 cwx=1d6 cdx=1d7"),
    (ODD, 4, "t a i7", "shlqbii=1fb shlqbyi=1ff rotqbii=1f8 rotqbyi=1fc"),
    (ODD, 4, "t a i7", "rotqmbii=1f9 rotqmbyi=1fd"),
    (ODD, 4, "t i7 a", "cbd=1f4 chd=1f5 cwd=1f6 cdd=1f7"),
    (ODD, 4, "t a", "fsm=1b4 fsmh=1b5 fsmb=1b6 gb=1b0 gbh=1b1 gbb=1b2 orx=1f0"),
    (ODD, 4, "t i16", "fsmbi=194"),
    (ODD, 6, "t offset a", "lqd=1a0"),
    (ODD, 6, "t a b", "lqx=1c4"),
    (ODD, 6, "t absolute", "lqa=184"),
    (ODD, 6, "t relative", "lqr=19c"),
    (ODD, 6, "c offset a", "stqd=120"),
    (ODD, 6, "c a b", "stqx=144"),
    (ODD, 6, "c absolute", "stqa=104"),
    (ODD, 6, "c relative", "stqr=11c"),
    (ODD, 6, "t channel", "rdch=00d rchcnt=00f"),
    (ODD, 6, "channel c", "wrch=10d"),
    (ODD, 4, "relative", "br=190"),
    (ODD, 4, "absolute", "bra=180"),
    (ODD, 4, "t relative", "brsl=198"),
    (ODD, 4, "t absolute", "brasl=188"),
    (ODD, 4, "c relative", "brz=100 brnz=108 brhz=110 brhnz=118"),
    (ODD, 4, "a", "bi=1a8"),
    (ODD, 4, "t a", "bisl=1a9"),
    (ODD, 4, "c a", "biz=128 binz=129 bihz=12a bihnz=12b"),
    (ODD, 0, "hinted a", "hbr=1ac"),
    (ODD, 0, "hinted absolute", "hbra=080"),
    (ODD, 0, "hinted relative", "hbrr=090"),
    (ODD, 0, "signal", "stop=000"),
    (ODD, 0, "", "lnop=001 sync=002 dsync=003 hbrp=1ac"),
]
_PREFETCH_BIT = 1 << 20


def _opcodes() -> dict[str, Opcode]:
    found = {}
    for pipe, latency, operands, mnemonics in _TABLE:
        fields = tuple(operands.replace("+", "").split())
        writes = fields[:1] in (("t",), ("t4",))
        reads = tuple(i for i, name in enumerate(operands.split()) if name in ("+t", "a", "b", "c"))
        for entry in mnemonics.split():
            name, code = entry.split("=")
            bits = int(code, 16) << 21 | (_PREFETCH_BIT if name == "hbrp" else 0)
            found[name] = Opcode(name, bits, fields, pipe, latency, writes, reads)
    return found


OPCODES = _opcodes()


def encode(opcode: Opcode, operands: Sequence[int], address: int) -> int:
    """The word for an instruction at `address`. Operands that are addresses are absolute."""
    word = opcode.bits
    for name, operand in zip(opcode.fields, operands, strict=True):
        field = FIELDS[name]
        value, misaligned = divmod(operand - address * field.relative, 1 << field.scale)
        if misaligned or not field.lowest <= value <= field.highest:
            raise ValueError(f"{opcode.name} cannot hold {operand} in its {name} field")
        value &= (1 << field.width) - 1
        if name == "hinted":  # its top two bits lie apart from the rest
            value = value & 0x7F | value >> 7 << (14 if opcode.name == "hbr" else 23)
        word |= value << field.shift
    return word


def to_text(opcode: Opcode, operands: Sequence[int | str]) -> str:
    """The instruction in GNU syntax. An operand that is a string is a symbolic address."""
    prefixes = dict.fromkeys(REGISTER_FIELDS, "$") | {"channel": "$ch"}
    pairs = zip(opcode.fields, operands, strict=True)
    texts = [f"{prefixes.get(name, '')}{operand}" for name, operand in pairs]
    if opcode.fields[1:] in (("offset", "a"), ("i7", "a")):
        texts[1:] = [f"{texts[1]}({texts[2]})"]
    return f"{opcode.name:<10}{', '.join(texts)}".rstrip()
