"""Makes a copy of aesni.so whose VAES and SHA code Valgrind can run.

Valgrind knows no 256-bit AES or carry-less multiplication, and no SHA instruction. Each is replaced
in place by an instruction that mixes the same registers and reads the same memory, and the copy is
told that the CPU has every feature. Its answers are wrong, but its branches, its addresses and the
flow of its secrets are those of the real code.
"""

import re
import subprocess

FUNCTION = re.compile(r"^([0-9a-f]+) <(\S+)> \(File Offset: 0x([0-9a-f]+)\):$")
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+) *(.*)$")

VEX_OPCODE = 3  # its place after a three-byte VEX prefix
VPMULLD, VMPSADBW = 0x40, 0x42
PADDD, NOP = bytes([0x0F, 0xFE]), bytes([0x90])
ONES = bytes([1] * 8)
RETURN_ALL_TRUE = b"\x48\xb8" + ONES + b"\x48\xba" + ONES + b"\xc3"  # in rax and rdx


def sha_stand_in(mnemonic, code):
    """[REX] 0F 38/3A opcode operands [immediate] becomes 66 [REX] 0F FE operands [NOP]."""
    rex, _, rest = code.partition(b"\x0f")
    operands = rest[2:]
    if mnemonic == "sha1rnds4":
        operands = operands[:-1] + NOP
    elif mnemonic == "sha256rnds2":  # its message is in xmm0, so that becomes the source
        assert len(operands) == 1
        rex, operands = bytes(byte & ~1 for byte in rex), bytes([operands[0] & ~7])
    return b"\x66" + rex + PADDD + operands


def stand_in(mnemonic, operands, code):
    if mnemonic.startswith("sha"):
        return sha_stand_in(mnemonic, code)
    if mnemonic.startswith(("vaes", "vpclmul")) and "ymm" in operands:
        opcode = VPMULLD if mnemonic.startswith("vaes") else VMPSADBW
        return code[:VEX_OPCODE] + bytes([opcode]) + code[VEX_OPCODE + 1 :]
    return code


def write_copy(library, copy):
    command = ["objdump", "--disassemble", "--file-offsets", "--insn-width=15", library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    image = bytearray(library.read_bytes())
    starts = {}
    for line in listing.splitlines():
        if found := FUNCTION.match(line):
            starts[found[2]] = int(found[3], 16)
            shift = starts[found[2]] - int(found[1], 16)
        elif found := INSTRUCTION.match(line):
            at, code = int(found[1], 16) + shift, bytes.fromhex(found[2])
            replacement = stand_in(found[3], found[4], code)
            assert image[at : at + len(replacement)] == code, line
            image[at : at + len(code)] = replacement
    image[starts["x86_detect"] : starts["x86_detect"] + len(RETURN_ALL_TRUE)] = RETURN_ALL_TRUE
    copy.write_bytes(image)
