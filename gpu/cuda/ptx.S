/* cuda_ptx: see device.h. */
    .section .rodata
    .globl cuda_ptx
    .hidden cuda_ptx
cuda_ptx:
    .incbin "kernels.ptx"
    .byte 0
