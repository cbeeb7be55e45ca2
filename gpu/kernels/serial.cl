/* Big numbers with one thread each: `rsa=serial`, and for every method the two ends of CRT.
 *
 * Numbers live in the scratch space. On a GPU the words of a warp's numbers are interleaved, so
 * that its loads coalesce. */

#define NUMBER_STRIDE (CPU_LAYOUT ? 1 : WARP)

typedef GLOBAL u32 *number;
#define WORD(x, i) (x)[(size_t)(i) * NUMBER_STRIDE]

typedef struct workspace {
    u32 words, negated_inverse;
    number n, product, a, b; /* `product` is twice as long */
    number spare;            /* one more number, or power_serial's table */
} workspace;

FUNCTION void read_number(number x, GLOBAL const u32 *from, u32 words) {
    for (u32 i = 0; i < words; i++) {
        WORD(x, i) = from[i];
    }
}

FUNCTION void set_small(number x, u32 value, u32 words) {
    for (u32 i = 0; i < words; i++) {
        WORD(x, i) = i ? 0 : value;
    }
}

FUNCTION void write_number(GLOBAL u32 *to, number x, u32 words) {
    for (u32 i = 0; i < words; i++) {
        to[i] = WORD(x, i);
    }
}

FUNCTION workspace open_workspace(GLOBAL quad *arena, const gpu_plan plan, u32 numbers,
                                  GLOBAL const gpu_modulus *modulus) {
    const u32 lane = THREAD_INDEX % NUMBER_STRIDE;
    workspace space;
    space.words = plan.words;
    space.negated_inverse = modulus->negated_inverse;
    space.n = (number)(arena + plan.scratch + (THREAD_INDEX - lane) * numbers * (plan.words / 4));
    space.n += lane;
    space.product = &WORD(space.n, plan.words);
    space.a = &WORD(space.n, 3 * plan.words);
    space.b = &WORD(space.n, 4 * plan.words);
    space.spare = &WORD(space.n, 5 * plan.words);
    read_number(space.n, modulus_part(modulus, plan, MODULUS_N), plan.words);
    return space;
}

/* A column of a product. Low and high halves are summed apart, so nothing carries until its end. */
typedef struct column_sum {
    u64 low, high;
} column_sum;

FUNCTION void add_product(column_sum *sum, u32 a, u32 b) {
    const u64 product = (u64)a * b;
    sum->low += (u32)product;
    sum->high += product >> 32;
}

/* Adds a[i] * b[column - i] for every i below `limit` at which both exist. */
FUNCTION void add_column(column_sum *sum, number a, number b, u32 column, u32 limit, u32 words) {
    for (u32 i = column < words ? 0 : column - words + 1; i < min(limit, words); i++) {
        add_product(sum, WORD(a, i), WORD(b, column - i));
    }
}

FUNCTION u32 finish_column(column_sum *sum) {
    const u32 word = (u32)sum->low;
    sum->low = (sum->low >> 32) + sum->high;
    sum->high = 0;
    return word;
}

FUNCTION void multiply_whole(const workspace space, number a, number b) {
    column_sum sum = {0, 0};
    KEEP_ROLLED
    for (u32 column = 0; column < 2 * space.words; column++) {
        add_column(&sum, a, b, column, column + 1, space.words);
        WORD(space.product, column) = finish_column(&sum);
    }
}

/* out = a - b mod n, for a difference from -n up. `top` is one more word of `a`. */
FUNCTION void subtract_modulo(const workspace space, number out, number a, u32 top, number b) {
    u32 borrow = 0;
    KEEP_ROLLED
    for (u32 i = 0; i < space.words; i++) {
        const u64 difference = (u64)WORD(a, i) - WORD(b, i) - borrow;
        WORD(out, i) = (u32)difference;
        borrow = (u32)(difference >> 63);
    }
    const u32 negative = mask_from_bit(borrow & ~top);
    u64 sum = 0;
    KEEP_ROLLED
    for (u32 i = 0; i < space.words; i++) {
        sum = (sum >> 32) + WORD(out, i) + (WORD(space.n, i) & negative);
        WORD(out, i) = (u32)sum;
    }
}

/* out = product / R mod n. It is below R, and below n if the product was below n * R. The
 * quotient's words take the place of those that they cancel. */
FUNCTION void reduce_product(const workspace space, number out) {
    column_sum sum = {0, 0};
    KEEP_ROLLED
    for (u32 column = 0; column < 2 * space.words; column++) {
        sum.low += WORD(space.product, column);
        add_column(&sum, space.product, space.n, column, column, space.words);
        u32 word = (u32)sum.low;
        if (column < space.words) {
            word *= space.negated_inverse;
            add_product(&sum, word, WORD(space.n, 0));
        }
        WORD(space.product, column) = word;
        finish_column(&sum);
    }
    subtract_modulo(space, out, &WORD(space.product, space.words), (u32)sum.low, space.n);
}

FUNCTION void serial_multiply(const workspace space, number out, number a, number b) {
    multiply_whole(space, a, b);
    reduce_product(space, out);
}

/* A thread for each prime of each job: c / R modulo that prime. */
KERNEL(crt_split, FLOW_THREADS) {
    const u32 unit = THREAD_INDEX;
    if (unit >= 2 * plan.job_count) {
        return;
    }
    const workspace space =
        open_workspace(arena, plan, CRT_SCRATCH_NUMBERS, modulus_of(arena, plan, unit));
    GLOBAL const quad *input = arena + plan.data + job_at(arena, plan, unit / 2)->first;
    read_number(space.product, (GLOBAL const u32 *)input, 2 * plan.words);
    reduce_product(space, space.a);
    write_number(value_of(arena, plan, unit), space.a, plan.words);
}

/* A thread for each job: m2 + q * ((m1 * qinv - m2 * qinv) mod p). Multiplying before subtracting
 * also reduces m2, which may be far above p. */
KERNEL(crt_combine, FLOW_THREADS) {
    const u32 index = THREAD_INDEX;
    if (index >= plan.job_count) {
        return;
    }
    GLOBAL const gpu_modulus *p = modulus_of(arena, plan, 2 * index), *q = modulus_after(p);
    GLOBAL const u32 *m1 = value_of(arena, plan, 2 * index), *m2 = m1 + plan.words;
    const workspace space = open_workspace(arena, plan, CRT_SCRATCH_NUMBERS, p);

    read_number(space.spare, (GLOBAL const u32 *)modulus_after(q), plan.words);
    KEEP_ROLLED
    for (u32 i = 0; i < 2; i++) {
        const number residue = i ? space.b : space.a;
        read_number(residue, i ? m2 : m1, plan.words);
        serial_multiply(space, residue, residue, space.spare);
    }
    subtract_modulo(space, space.a, space.a, 0, space.b);
    read_number(space.b, modulus_part(q, plan, MODULUS_N), plan.words);
    multiply_whole(space, space.a, space.b);

    GLOBAL u32 *result = (GLOBAL u32 *)(arena + plan.data + job_at(arena, plan, index)->first);
    u64 sum = 0;
    KEEP_ROLLED
    for (u32 i = 0; i < 2 * plan.words; i++) {
        sum = (sum >> 32) + WORD(space.product, i) + (i < plan.words ? m2[i] : 0);
        result[i] = (u32)sum;
    }
}

FUNCTION number table_entry(const workspace space, u32 digit) {
    return &WORD(space.spare, digit * space.words);
}

/* Reads every entry, so that no address depends on the digit. */
FUNCTION void serial_select(const workspace space, number out, u32 entries, u32 digit) {
    set_small(out, 0, space.words);
    KEEP_ROLLED
    for (u32 entry = 0; entry < entries; entry++) {
        const u32 mask = mask_if_equal(entry, digit);
        for (u32 i = 0; i < space.words; i++) {
            WORD(out, i) |= WORD(table_entry(space, entry), i) & mask;
        }
    }
}

KERNEL(power_serial, FLOW_THREADS) {
    const u32 unit = THREAD_INDEX;
    if (unit >= plan.moduli * plan.job_count) {
        return;
    }
    GLOBAL const gpu_modulus *modulus = modulus_of(arena, plan, unit);
    const workspace space = open_workspace(arena, plan, SERIAL_SCRATCH_NUMBERS, modulus);
    const u32 entries = 1U << plan.window_bits;

    read_number(table_entry(space, 0), modulus_part(modulus, plan, MODULUS_ONE), plan.words);
    read_number(space.a, value_of(arena, plan, unit), plan.words);
    read_number(space.b, modulus_part(modulus, plan, MODULUS_ENTRY), plan.words);
    serial_multiply(space, table_entry(space, 1), space.a, space.b);
    KEEP_ROLLED
    for (u32 entry = 2; entry < entries; entry++) {
        serial_multiply(space, table_entry(space, entry), table_entry(space, entry - 1),
                        table_entry(space, 1));
    }

    serial_select(space, space.a, entries, exponent_digit(modulus, plan, plan.windows - 1));
    KEEP_ROLLED
    for (u32 window = plan.windows - 1; window-- > 0;) {
        KEEP_ROLLED
        for (u32 i = 0; i < plan.window_bits; i++) {
            serial_multiply(space, space.a, space.a, space.a);
        }
        if (!window_is_empty(plan, window)) {
            serial_select(space, space.b, entries, exponent_digit(modulus, plan, window));
            serial_multiply(space, space.a, space.a, space.b);
        }
    }

    set_small(space.b, 1, plan.words);
    serial_multiply(space, space.a, space.a, space.b);
    write_number(value_of(arena, plan, unit), space.a, plan.words);
}
