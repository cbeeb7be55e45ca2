# What the curves of the aesni backend share.

AESNI_SOURCES += aesni/curves/invert.c
# The vectoriser would read limbs in pairs, which stalls when they have just been written singly.
FLAGS_aesni/curves/invert.c := -fno-tree-vectorize
