/* The instruction set, as X(mnemonic, opcode, opcode bits, unit, operands). An opcode is given as
 * the word's first 11 bits. The operands are in assembler order, a letter each:
 *
 *   t s u    register rt: written, read, or both      a b c   registers ra, rb and rc
 *   w h y q  10 bits: for words, halfwords or bytes, or an offset in quadwords
 *   7        7 bits, signed                           i x X   16 bits signed, 16 and 18 unsigned
 *   A R      an absolute or a relative address        H       the branch that a hint names
 *   n        a channel or special register            k       a stop signal */
#ifndef CELL_SIM_INSTRUCTIONS_H
#define CELL_SIM_INSTRUCTIONS_H

/* The instructions that only change registers, the local store or the hint. */
#define COMPUTING_INSTRUCTIONS(X)                                                                  \
    X(a, 0x0c0, 11, SIMPLE, "t,a,b")                                                               \
    X(ah, 0x0c8, 11, SIMPLE, "t,a,b")                                                              \
    X(sf, 0x040, 11, SIMPLE, "t,a,b")                                                              \
    X(sfh, 0x048, 11, SIMPLE, "t,a,b")                                                             \
    X(cg, 0x0c2, 11, SIMPLE, "t,a,b")                                                              \
    X(bg, 0x042, 11, SIMPLE, "t,a,b")                                                              \
    X(addx, 0x340, 11, SIMPLE, "u,a,b")                                                            \
    X(sfx, 0x341, 11, SIMPLE, "u,a,b")                                                             \
    X(cgx, 0x342, 11, SIMPLE, "u,a,b")                                                             \
    X(bgx, 0x343, 11, SIMPLE, "u,a,b")                                                             \
    X(ai, 0x0e0, 8, SIMPLE, "t,a,w")                                                               \
    X(sfi, 0x060, 8, SIMPLE, "t,a,w")                                                              \
    X(andi, 0x0a0, 8, SIMPLE, "t,a,w")                                                             \
    X(ori, 0x020, 8, SIMPLE, "t,a,w")                                                              \
    X(xori, 0x220, 8, SIMPLE, "t,a,w")                                                             \
    X(ceqi, 0x3e0, 8, SIMPLE, "t,a,w")                                                             \
    X(cgti, 0x260, 8, SIMPLE, "t,a,w")                                                             \
    X(clgti, 0x2e0, 8, SIMPLE, "t,a,w")                                                            \
    X(ahi, 0x0e8, 8, SIMPLE, "t,a,h")                                                              \
    X(sfhi, 0x068, 8, SIMPLE, "t,a,h")                                                             \
    X(andhi, 0x0a8, 8, SIMPLE, "t,a,h")                                                            \
    X(orhi, 0x028, 8, SIMPLE, "t,a,h")                                                             \
    X(xorhi, 0x228, 8, SIMPLE, "t,a,h")                                                            \
    X(ceqhi, 0x3e8, 8, SIMPLE, "t,a,h")                                                            \
    X(cgthi, 0x268, 8, SIMPLE, "t,a,h")                                                            \
    X(clgthi, 0x2e8, 8, SIMPLE, "t,a,h")                                                           \
    X(andbi, 0x0b0, 8, SIMPLE, "t,a,y")                                                            \
    X(orbi, 0x030, 8, SIMPLE, "t,a,y")                                                             \
    X(xorbi, 0x230, 8, SIMPLE, "t,a,y")                                                            \
    X(ceqbi, 0x3f0, 8, SIMPLE, "t,a,y")                                                            \
    X(cgtbi, 0x270, 8, SIMPLE, "t,a,y")                                                            \
    X(clgtbi, 0x2f0, 8, SIMPLE, "t,a,y")                                                           \
    X(and, 0x0c1, 11, SIMPLE, "t,a,b")                                                             \
    X(andc, 0x2c1, 11, SIMPLE, "t,a,b")                                                            \
    X(or, 0x041, 11, SIMPLE, "t,a,b")                                                              \
    X(orc, 0x2c9, 11, SIMPLE, "t,a,b")                                                             \
    X(xor, 0x241, 11, SIMPLE, "t,a,b")                                                             \
    X(nand, 0x0c9, 11, SIMPLE, "t,a,b")                                                            \
    X(nor, 0x049, 11, SIMPLE, "t,a,b")                                                             \
    X(eqv, 0x249, 11, SIMPLE, "t,a,b")                                                             \
    X(ceq, 0x3c0, 11, SIMPLE, "t,a,b")                                                             \
    X(ceqh, 0x3c8, 11, SIMPLE, "t,a,b")                                                            \
    X(ceqb, 0x3d0, 11, SIMPLE, "t,a,b")                                                            \
    X(cgt, 0x240, 11, SIMPLE, "t,a,b")                                                             \
    X(cgth, 0x248, 11, SIMPLE, "t,a,b")                                                            \
    X(cgtb, 0x250, 11, SIMPLE, "t,a,b")                                                            \
    X(clgt, 0x2c0, 11, SIMPLE, "t,a,b")                                                            \
    X(clgth, 0x2c8, 11, SIMPLE, "t,a,b")                                                           \
    X(clgtb, 0x2d0, 11, SIMPLE, "t,a,b")                                                           \
    X(selb, 0x400, 4, SIMPLE, "t,a,b,c")                                                           \
    X(clz, 0x2a5, 11, SIMPLE, "t,a")                                                               \
    X(xsbh, 0x2b6, 11, SIMPLE, "t,a")                                                              \
    X(xshw, 0x2ae, 11, SIMPLE, "t,a")                                                              \
    X(xswd, 0x2a6, 11, SIMPLE, "t,a")                                                              \
    X(il, 0x204, 9, SIMPLE, "t,i")                                                                 \
    X(ilh, 0x20c, 9, SIMPLE, "t,x")                                                                \
    X(ilhu, 0x208, 9, SIMPLE, "t,x")                                                               \
    X(iohl, 0x304, 9, SIMPLE, "u,x")                                                               \
    X(ila, 0x210, 7, SIMPLE, "t,X")                                                                \
    X(shl, 0x05b, 11, SHIFT, "t,a,b")                                                              \
    X(shlh, 0x05f, 11, SHIFT, "t,a,b")                                                             \
    X(rot, 0x058, 11, SHIFT, "t,a,b")                                                              \
    X(roth, 0x05c, 11, SHIFT, "t,a,b")                                                             \
    X(rotm, 0x059, 11, SHIFT, "t,a,b")                                                             \
    X(rothm, 0x05d, 11, SHIFT, "t,a,b")                                                            \
    X(rotma, 0x05a, 11, SHIFT, "t,a,b")                                                            \
    X(rotmah, 0x05e, 11, SHIFT, "t,a,b")                                                           \
    X(shli, 0x07b, 11, SHIFT, "t,a,7")                                                             \
    X(shlhi, 0x07f, 11, SHIFT, "t,a,7")                                                            \
    X(roti, 0x078, 11, SHIFT, "t,a,7")                                                             \
    X(rothi, 0x07c, 11, SHIFT, "t,a,7")                                                            \
    X(rotmi, 0x079, 11, SHIFT, "t,a,7")                                                            \
    X(rothmi, 0x07d, 11, SHIFT, "t,a,7")                                                           \
    X(rotmai, 0x07a, 11, SHIFT, "t,a,7")                                                           \
    X(rotmahi, 0x07e, 11, SHIFT, "t,a,7")                                                          \
    X(absdb, 0x053, 11, SHIFT, "t,a,b")                                                            \
    X(avgb, 0x0d3, 11, SHIFT, "t,a,b")                                                             \
    X(sumb, 0x253, 11, SHIFT, "t,a,b")                                                             \
    X(cntb, 0x2b4, 11, SHIFT, "t,a")                                                               \
    X(mpy, 0x3c4, 11, MULTIPLY, "t,a,b")                                                           \
    X(mpyu, 0x3cc, 11, MULTIPLY, "t,a,b")                                                          \
    X(mpyh, 0x3c5, 11, MULTIPLY, "t,a,b")                                                          \
    X(mpys, 0x3c7, 11, MULTIPLY, "t,a,b")                                                          \
    X(mpyhh, 0x3c6, 11, MULTIPLY, "t,a,b")                                                         \
    X(mpyhhu, 0x3ce, 11, MULTIPLY, "t,a,b")                                                        \
    X(mpyhha, 0x346, 11, MULTIPLY, "u,a,b")                                                        \
    X(mpyhhau, 0x34e, 11, MULTIPLY, "u,a,b")                                                       \
    X(mpyi, 0x3a0, 8, MULTIPLY, "t,a,w")                                                           \
    X(mpyui, 0x3a8, 8, MULTIPLY, "t,a,w")                                                          \
    X(mpya, 0x600, 4, MULTIPLY, "t,a,b,c")                                                         \
    X(shufb, 0x580, 4, SHUFFLE, "t,a,b,c")                                                         \
    X(shlqbi, 0x1db, 11, SHUFFLE, "t,a,b")                                                         \
    X(shlqby, 0x1df, 11, SHUFFLE, "t,a,b")                                                         \
    X(shlqbybi, 0x1cf, 11, SHUFFLE, "t,a,b")                                                       \
    X(rotqbi, 0x1d8, 11, SHUFFLE, "t,a,b")                                                         \
    X(rotqby, 0x1dc, 11, SHUFFLE, "t,a,b")                                                         \
    X(rotqbybi, 0x1cc, 11, SHUFFLE, "t,a,b")                                                       \
    X(rotqmbi, 0x1d9, 11, SHUFFLE, "t,a,b")                                                        \
    X(rotqmby, 0x1dd, 11, SHUFFLE, "t,a,b")                                                        \
    X(rotqmbybi, 0x1cd, 11, SHUFFLE, "t,a,b")                                                      \
    X(shlqbii, 0x1fb, 11, SHUFFLE, "t,a,7")                                                        \
    X(shlqbyi, 0x1ff, 11, SHUFFLE, "t,a,7")                                                        \
    X(rotqbii, 0x1f8, 11, SHUFFLE, "t,a,7")                                                        \
    X(rotqbyi, 0x1fc, 11, SHUFFLE, "t,a,7")                                                        \
    X(rotqmbii, 0x1f9, 11, SHUFFLE, "t,a,7")                                                       \
    X(rotqmbyi, 0x1fd, 11, SHUFFLE, "t,a,7")                                                       \
    X(cbx, 0x1d4, 11, SHUFFLE, "t,a,b")                                                            \
    X(chx, 0x1d5, 11, SHUFFLE, "t,a,b")                                                            \
    X(cwx, 0x1d6, 11, SHUFFLE, "t,a,b")                                                            \
    X(cdx, 0x1d7, 11, SHUFFLE, "t,a,b")                                                            \
    X(cbd, 0x1f4, 11, SHUFFLE, "t,7(a)")                                                           \
    X(chd, 0x1f5, 11, SHUFFLE, "t,7(a)")                                                           \
    X(cwd, 0x1f6, 11, SHUFFLE, "t,7(a)")                                                           \
    X(cdd, 0x1f7, 11, SHUFFLE, "t,7(a)")                                                           \
    X(fsm, 0x1b4, 11, SHUFFLE, "t,a")                                                              \
    X(fsmh, 0x1b5, 11, SHUFFLE, "t,a")                                                             \
    X(fsmb, 0x1b6, 11, SHUFFLE, "t,a")                                                             \
    X(gb, 0x1b0, 11, SHUFFLE, "t,a")                                                               \
    X(gbh, 0x1b1, 11, SHUFFLE, "t,a")                                                              \
    X(gbb, 0x1b2, 11, SHUFFLE, "t,a")                                                              \
    X(orx, 0x1f0, 11, SHUFFLE, "t,a")                                                              \
    X(fsmbi, 0x194, 9, SHUFFLE, "t,x")                                                             \
    X(lqd, 0x1a0, 8, MEMORY, "t,q(a)")                                                             \
    X(lqx, 0x1c4, 11, MEMORY, "t,a,b")                                                             \
    X(lqa, 0x184, 9, MEMORY, "t,A")                                                                \
    X(lqr, 0x19c, 9, MEMORY, "t,R")                                                                \
    X(stqd, 0x120, 8, MEMORY, "s,q(a)")                                                            \
    X(stqx, 0x144, 11, MEMORY, "s,a,b")                                                            \
    X(stqa, 0x104, 9, MEMORY, "s,A")                                                               \
    X(stqr, 0x11c, 9, MEMORY, "s,R")                                                               \
    X(hbr, 0x1ac, 11, HINT, "H,a")                                                                 \
    X(hbra, 0x080, 7, HINT, "H,A")                                                                 \
    X(hbrr, 0x090, 7, HINT, "H,R")                                                                 \
    X(mfspr, 0x00c, 11, SPECIAL, "t,n")                                                            \
    X(heq, 0x3d8, 11, SIMPLE, "a,b")                                                               \
    X(hgt, 0x258, 11, SIMPLE, "a,b")                                                               \
    X(hlgt, 0x2d8, 11, SIMPLE, "a,b")                                                              \
    X(heqi, 0x3f8, 8, SIMPLE, "a,w")                                                               \
    X(hgti, 0x278, 8, SIMPLE, "a,w")                                                               \
    X(hlgti, 0x2f8, 8, SIMPLE, "a,w")

/* The no-ops, and the instructions that end a block. */
#define CONTROL_INSTRUCTIONS(X)                                                                    \
    X(nop, 0x201, 11, NOP, "")                                                                     \
    X(lnop, 0x001, 11, LNOP, "")                                                                   \
    X(dsync, 0x003, 11, LNOP, "")                                                                  \
    X(mtspr, 0x10c, 11, LNOP, "n,s")                                                               \
    X(sync, 0x002, 11, SYNC, "")                                                                   \
    X(br, 0x190, 9, BRANCH, "R")                                                                   \
    X(bra, 0x180, 9, BRANCH, "A")                                                                  \
    X(brsl, 0x198, 9, BRANCH, "t,R")                                                               \
    X(brasl, 0x188, 9, BRANCH, "t,A")                                                              \
    X(brz, 0x100, 9, BRANCH, "s,R")                                                                \
    X(brnz, 0x108, 9, BRANCH, "s,R")                                                               \
    X(brhz, 0x110, 9, BRANCH, "s,R")                                                               \
    X(brhnz, 0x118, 9, BRANCH, "s,R")                                                              \
    X(bi, 0x1a8, 11, BRANCH, "a")                                                                  \
    X(bisl, 0x1a9, 11, BRANCH, "t,a")                                                              \
    X(bisled, 0x1ab, 11, BRANCH, "t,a")                                                            \
    X(biz, 0x128, 11, BRANCH, "s,a")                                                               \
    X(binz, 0x129, 11, BRANCH, "s,a")                                                              \
    X(bihz, 0x12a, 11, BRANCH, "s,a")                                                              \
    X(bihnz, 0x12b, 11, BRANCH, "s,a")                                                             \
    X(rdch, 0x00d, 11, CHANNEL, "t,n")                                                             \
    X(rchcnt, 0x00f, 11, CHANNEL, "t,n")                                                           \
    X(wrch, 0x10d, 11, CHANNEL, "n,s")                                                             \
    X(stop, 0x000, 11, STOP, "k")                                                                  \
    X(stopd, 0x140, 11, STOP, "")

/* The instructions that are not simulated. They are listed so that an error can name them. */
#define REFUSED_INSTRUCTIONS(X)                                                                    \
    X(iret, 0x1aa, 11, INTERRUPT, "")                                                              \
    X(fa, 0x2c4, 11, FLOAT, "")                                                                    \
    X(fs, 0x2c5, 11, FLOAT, "")                                                                    \
    X(fm, 0x2c6, 11, FLOAT, "")                                                                    \
    X(fi, 0x3d4, 11, FLOAT, "")                                                                    \
    X(frest, 0x1b8, 11, FLOAT, "")                                                                 \
    X(frsqest, 0x1b9, 11, FLOAT, "")                                                               \
    X(fceq, 0x3c2, 11, FLOAT, "")                                                                  \
    X(fcmeq, 0x3ca, 11, FLOAT, "")                                                                 \
    X(fcgt, 0x2c2, 11, FLOAT, "")                                                                  \
    X(fcmgt, 0x2ca, 11, FLOAT, "")                                                                 \
    X(fesd, 0x3b8, 11, FLOAT, "")                                                                  \
    X(frds, 0x3b9, 11, FLOAT, "")                                                                  \
    X(fscrrd, 0x398, 11, FLOAT, "")                                                                \
    X(fscrwr, 0x3ba, 11, FLOAT, "")                                                                \
    X(dfa, 0x2cc, 11, FLOAT, "")                                                                   \
    X(dfs, 0x2cd, 11, FLOAT, "")                                                                   \
    X(dfm, 0x2ce, 11, FLOAT, "")                                                                   \
    X(dfma, 0x35c, 11, FLOAT, "")                                                                  \
    X(dfms, 0x35d, 11, FLOAT, "")                                                                  \
    X(dfnms, 0x35e, 11, FLOAT, "")                                                                 \
    X(dfnma, 0x35f, 11, FLOAT, "")                                                                 \
    X(dfceq, 0x3c3, 11, FLOAT, "")                                                                 \
    X(dfcmeq, 0x3cb, 11, FLOAT, "")                                                                \
    X(dfcgt, 0x2c3, 11, FLOAT, "")                                                                 \
    X(dfcmgt, 0x2cb, 11, FLOAT, "")                                                                \
    X(dftsv, 0x3bf, 11, FLOAT, "")                                                                 \
    X(cflts, 0x3b0, 10, FLOAT, "")                                                                 \
    X(cfltu, 0x3b2, 10, FLOAT, "")                                                                 \
    X(csflt, 0x3b4, 10, FLOAT, "")                                                                 \
    X(cuflt, 0x3b6, 10, FLOAT, "")                                                                 \
    X(fma, 0x700, 4, FLOAT, "")                                                                    \
    X(fms, 0x780, 4, FLOAT, "")                                                                    \
    X(fnms, 0x680, 4, FLOAT, "")

#define ALL_INSTRUCTIONS(X)                                                                        \
    COMPUTING_INSTRUCTIONS(X) CONTROL_INSTRUCTIONS(X) REFUSED_INSTRUCTIONS(X)

#endif
