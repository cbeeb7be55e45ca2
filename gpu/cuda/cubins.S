/* cuda_cubins: see device.h. ARCHITECTURES is a list such as `75 90`. */
    .section .data.rel.ro, "aw"
    .balign 8
    .globl cuda_cubins
    .hidden cuda_cubins
cuda_cubins:
    .irp architecture, ARCHITECTURES
    .quad \architecture, 1f
    .pushsection .rodata
    .balign 64
1:  .incbin "sm_\architecture\().cubin"
    .popsection
    .endr
    .quad 0, 0
