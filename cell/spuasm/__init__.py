"""A Python notation for SPU code, with its scheduler, register allocator, assembler and linker."""
