/* The kernels' source as strings: aes.cl is source_aes_cl. Each names itself for the build log. */
    .section .rodata

    .macro embed name, extension
    .globl source_\name\()_\extension
    .hidden source_\name\()_\extension
source_\name\()_\extension:
    .ascii "#line 1 \"\name\().\extension\"\n"
    .incbin "gpu/kernels/\name\().\extension"
    .byte 0
    .endm

    .irp name, portable, layout, gf128, sha
    embed \name, h
    .endr
    .irp name, jobs, aes, ghash, sha, modulus, serial, team, spread, sslshader
    embed \name, cl
    .endr
