/* `rsa=spread`: a number is spread over a team of threads, SPREAD_LIMBS words in the registers of
 * each. The team's size is an argument, so this one kernel serves every width. No branch or address
 * depends on a number or on a secret exponent.
 *
 * Loops with exchanges in them are `do` loops. PoCL copies all the code after a barrier that might
 * be skipped, and would otherwise take minutes to compile this. */

#define LIMBS SPREAD_LIMBS
#ifdef __CUDACC__
#define SPREAD_THREADS SPREAD_CUDA_THREADS
#define UNROLL_ROWS UNROLL
#else
#define SPREAD_THREADS WARP
/* Each row has barriers, and compilers for CPUs take long over every copy of one. */
#define UNROLL_ROWS KEEP_ROLLED
#endif

#define EACH_LIMB(i) UNROLL for (u32 i = 0; i < LIMBS; i++)

/* One thread's share of a number. */
typedef struct limbs {
    u32 at[LIMBS];
} limbs;

typedef struct ring {
    thread_team team;
    limbs n, minus_n;
    u32 negated_inverse;
    SHARED quad *table;
    u32 own_column, first_column, end_column; /* the last two are the team's */
} ring;

FUNCTION void set_quad(limbs *x, u32 index, quad a) {
    u32 *at = x->at + 4 * index;
    at[0] = a.x, at[1] = a.y, at[2] = a.z, at[3] = a.w;
}

FUNCTION quad get_quad(const limbs x, u32 index) {
    const u32 *at = x.at + 4 * index;
    return quad_of(at[0], at[1], at[2], at[3]);
}

FUNCTION limbs load_share(const thread_team team, GLOBAL const u32 *whole) {
    limbs x;
    UNROLL
    for (u32 i = 0; i < LIMBS / 4; i++) {
        set_quad(&x, i, ((GLOBAL const quad *)whole)[team.rank * (LIMBS / 4) + i]);
    }
    return x;
}

/* ---- The table in shared memory. Each thread has a column, so no two meet in a bank. Its first
 * row shows the multiplier to the whole team, and the rest hold the powers of the base. */

enum { MULTIPLIER_ROW, POWER_ROWS, TABLE_ROWS = POWER_ROWS + (1 << WINDOW_BITS) };

FUNCTION SHARED quad *table_cell(const ring r, u32 row, u32 index, u32 column) {
    return r.table + column + (row * (LIMBS / 4) + index) * SPREAD_THREADS;
}

FUNCTION void write_row(const ring r, u32 row, const limbs x) {
    UNROLL
    for (u32 i = 0; i < LIMBS / 4; i++) {
        *table_cell(r, row, i, r.own_column) = get_quad(x, i);
    }
}

FUNCTION limbs read_row(const ring r, u32 row, u32 column) {
    limbs x;
    UNROLL
    for (u32 i = 0; i < LIMBS / 4; i++) {
        set_quad(&x, i, *table_cell(r, row, i, column));
    }
    return x;
}

/* ---- Addition across the team */

/* Returns the carry out of this thread's share. */
FUNCTION u32 add_shares(limbs *x, const limbs y) {
    u32 carry;
    x->at[0] = add_start(&carry, x->at[0], y.at[0]);
    UNROLL
    for (u32 i = 1; i < LIMBS; i++) {
        x->at[i] = add_next(&carry, x->at[i], y.at[i]);
    }
    return add_last(&carry, 0, 0);
}

FUNCTION limbs small_share(u32 word) {
    limbs x;
    EACH_LIMB(i) {
        x.at[i] = i ? 0 : word;
    }
    return x;
}

/* Delivers each share's carry, and returns the carry out of the whole number. A share of all ones
 * passes on what it receives; adding the two votes as integers works out how far each carry goes.
 */
FUNCTION u32 deliver_carries(const thread_team team, limbs *x, u32 carry) {
    u32 common_bits = x->at[0] & x->at[1];
    UNROLL
    for (u32 i = 2; i < LIMBS; i += 2) {
        common_bits = and_of_three(common_bits, x->at[i], x->at[i + 1]);
    }
    const u32 generate = team_votes(team, carry != 0);
    const u32 propagate = team_votes(team, common_bits == ~0U);
    const u32 arriving = (2 * generate + propagate) ^ propagate;
    add_shares(x, small_share(arriving >> team.rank & 1));
    return arriving >> team.size;
}

FUNCTION u32 spread_add(const thread_team team, limbs *x, const limbs y) {
    return deliver_carries(team, x, add_shares(x, y));
}

/* ---- Montgomery multiplication */

/* A thread's running sum: even + stray + odd * 2^32. A wide multiply-add works on an aligned pair
 * of registers, so products that start at even and at odd words have an accumulator each. Dividing
 * by 2^32 swaps their roles, and leaves one word without a partner, which is `stray`. */
typedef struct running_sum {
    u32 even[LIMBS + 1], odd[LIMBS + 1], stray;
} running_sum;

/* pairs += factor * (every second limb). The carry out is left in the chain. */
FUNCTION void add_products(u32 *carry, bool continues, u32 *pairs, const u32 *limb, u32 factor) {
    UNROLL
    for (u32 i = 0; i < LIMBS; i += 2) {
        if (i || continues) {
            multiply_add_next(carry, pairs + i, limb[i], factor);
        } else {
            multiply_add_start(carry, pairs, limb[0], factor);
        }
    }
}

/* sum = (sum + a * word + n * quotient) / 2^32. Only whole words cross between threads; what
 * overflows a share stays above it, and never exceeds 3. */
FUNCTION void add_row(const ring r, running_sum *sum, const limbs a, u32 word) {
    u32 carry;
    sum->even[0] = add_start(&carry, sum->even[0], sum->stray);
    add_products(&carry, true, sum->odd, a.at + 1, word); /* its top pair cannot overflow yet */
    add_products(&carry, false, sum->even, a.at, word);
    sum->even[LIMBS] = add_last(&carry, sum->even[LIMBS], 0);

    const u32 quotient = read_lane(r.team, sum->even[0] * r.negated_inverse, r.team.first);
    add_products(&carry, false, sum->odd, r.n.at + 1, quotient);
    sum->odd[LIMBS] = add_last(&carry, 0, 0);
    add_products(&carry, false, sum->even, r.n.at, quotient);

    /* The top thread reads the lowest word of all, which the quotient has made zero. */
    const u32 incoming = read_lane(r.team, sum->even[0], r.team.above);
    running_sum shifted;
    shifted.odd[LIMBS - 2] = add_next(&carry, sum->even[LIMBS], incoming);
    shifted.odd[LIMBS - 1] = add_last(&carry, 0, 0);
    shifted.odd[LIMBS] = 0;
    shifted.stray = sum->even[1];
    UNROLL
    for (u32 i = 0; i <= LIMBS; i++) {
        shifted.even[i] = sum->odd[i];
        if (i < LIMBS - 2) {
            shifted.odd[i] = sum->even[i + 2];
        }
    }
    *sum = shifted;
}

/* The sum, which is below R + n, as a number below R. */
FUNCTION limbs settle(const ring r, const running_sum sum) {
    limbs x;
    u32 carry;
    x.at[0] = add_start(&carry, sum.even[0], sum.stray);
    UNROLL
    for (u32 i = 1; i < LIMBS; i++) {
        x.at[i] = add_next(&carry, sum.even[i], sum.odd[i - 1]);
    }
    const u32 overflow = add_last(&carry, sum.even[LIMBS], sum.odd[LIMBS - 1]);

    const u32 is_top = mask_if_equal(r.team.rank, r.team.size - 1);
    const u32 incoming = read_lane(r.team, overflow & ~is_top, r.team.below);
    carry = add_shares(&x, small_share(incoming)) | (overflow & is_top);
    const u32 reaches_r = mask_from_bit(deliver_carries(r.team, &x, carry));

    limbs correction;
    EACH_LIMB(i) {
        correction.at[i] = r.minus_n.at[i] & reaches_r;
    }
    spread_add(r.team, &x, correction);
    return x;
}

/* a * multiplier / R mod n */
FUNCTION limbs spread_multiply(const ring r, const limbs a) {
    running_sum sum = {{0}, {0}, 0};
    u32 column = r.first_column;
    team_barrier(r.team);
    KEEP_ROLLED
    do {
        const limbs b = read_row(r, MULTIPLIER_ROW, column);
        u32 i = 0;
        UNROLL_ROWS
        do {
            add_row(r, &sum, a, b.at[i]);
        } while (++i < LIMBS);
    } while (++column != r.end_column);
    team_barrier(r.team);
    return settle(r, sum);
}

/* ---- Exponentiation by fixed windows */

/* Reads every entry, so that no address depends on the digit. */
FUNCTION limbs select_entry(const ring r, u32 entries, u32 digit) {
    limbs chosen = small_share(0);
    KEEP_ROLLED
    for (u32 pair = 0; pair < entries; pair += 2) {
        UNROLL
        for (u32 odd = 0; odd < 2; odd++) {
            const u32 mask = mask_if_equal(pair + odd, digit);
            const limbs candidate = read_row(r, POWER_ROWS + pair + odd, r.own_column);
            EACH_LIMB(i) {
                chosen.at[i] = choose_by_mask(mask, candidate.at[i], chosen.at[i]);
            }
        }
    }
    return chosen;
}

FUNCTION limbs spread_power(const ring r, GLOBAL const gpu_modulus *modulus, const gpu_plan plan,
                            limbs base) {
    const u32 entries = 1U << plan.window_bits;
    write_row(r, POWER_ROWS, load_share(r.team, modulus_part(modulus, plan, MODULUS_ONE)));
    limbs x = load_share(r.team, modulus_part(modulus, plan, MODULUS_ENTRY));
    u32 entry = 1;
    KEEP_ROLLED
    do {
        write_row(r, MULTIPLIER_ROW, base);
        x = spread_multiply(r, x);
        write_row(r, POWER_ROWS + entry, x);
        if (entry == 1) { /* now in Montgomery form */
            base = x;
        }
    } while (++entry < entries);

    u32 window = plan.windows - 1;
    x = select_entry(r, entries, exponent_digit(modulus, plan, window));
    KEEP_ROLLED
    do {
        const u32 digit = exponent_digit(modulus, plan, --window);
        const u32 steps = held(plan.window_bits + !window_is_empty(plan, window));
        u32 step = 0;
        KEEP_ROLLED
        do {
            write_row(r, MULTIPLIER_ROW, x);
            if (step == plan.window_bits) {
                write_row(r, MULTIPLIER_ROW, select_entry(r, entries, digit));
            }
            x = spread_multiply(r, x);
        } while (++step < steps);
    } while (window);

    /* Out of Montgomery form, it is at most n. */
    write_row(r, MULTIPLIER_ROW, small_share(r.team.rank == 0));
    x = spread_multiply(r, x);
    limbs less_n = x;
    const u32 reaches_n = mask_from_bit(spread_add(r.team, &less_n, r.minus_n));
    EACH_LIMB(i) {
        x.at[i] = choose_by_mask(reaches_n, less_n.at[i], x.at[i]);
    }
    return x;
}

KERNEL(power_spread, SPREAD_THREADS) {
    SHARED_STORAGE quad table[TABLE_ROWS * (LIMBS / 4) * SPREAD_THREADS];
    const u32 lane = THREAD_IN_GROUP % WARP;
    ring r;
    r.team.size = plan.words / LIMBS;
    const u32 teams = WARP / r.team.size, own_team = lane / r.team.size;
    r.team.first = own_team * r.team.size;
    r.team.rank = lane - r.team.first;
    r.team.above = r.team.rank + 1 < r.team.size ? lane + 1 : r.team.first;
    r.team.below = held(r.team.rank ? lane - 1 : lane + r.team.size - 1);
    r.team.ranks = held((1U << r.team.size) - 1);
    r.table = table;
    r.own_column = THREAD_IN_GROUP;
    r.first_column = held(r.own_column - r.team.rank);
    r.end_column = held(r.first_column + r.team.size);

    const u32 first_unit = THREAD_INDEX / WARP * teams;
    const bool works = own_team < teams && first_unit + own_team < plan.moduli * plan.job_count;
#ifdef __CUDACC__
    r.team.working_lanes = __ballot_sync(~0U, works);
    if (!works) {
        return;
    }
#else
    /* An idle thread must still reach every barrier, so it computes too, and stores nothing. */
    SHARED_STORAGE u32 mailboxes[WARP];
    r.team.mailboxes = mailboxes;
#endif
    const u32 unit = first_unit + (works ? own_team : 0);

    GLOBAL const gpu_modulus *modulus = modulus_of(arena, plan, unit);
    r.negated_inverse = modulus->negated_inverse;
    r.n = load_share(r.team, modulus_part(modulus, plan, MODULUS_N));
    EACH_LIMB(i) {
        r.minus_n.at[i] = held(negated_word(r.n.at[i], i == 0 && r.team.rank == 0));
    }
    GLOBAL u32 *value = value_of(arena, plan, unit);
    const limbs base = works ? load_share(r.team, value) : small_share(0);
    const limbs power = spread_power(r, modulus, plan, base);
    if (works) {
        UNROLL
        for (u32 i = 0; i < LIMBS / 4; i++) {
            ((GLOBAL quad *)value)[r.team.rank * (LIMBS / 4) + i] = get_quad(power, i);
        }
    }
}
