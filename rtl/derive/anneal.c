/* Shrinks a small circuit by simulated annealing, and knows nothing of fields.
 *
 * A node's value is 64 bits: a truth table, or in a linear layer the node's coefficients for the
 * forward direction (low half) and the inverse (high half). A move recomputes one gate's value from
 * nodes that do not depend on it, perhaps through one new gate, and drops what is then unused.
 * Only integers are used, so a seed gives the same circuit on every machine. */
#include "anneal.h"

#include <stdbool.h>
#include <string.h>

enum { NONE = -1, TRIES = 160, BUCKET_BITS = 11, HOT = 570, COLD = 400, MAX_FINE = 5 };

static const uint64_t inverse_half = UINT64_C(0xffffffff) << 32;

/* In thirds of a NAND gate. */
static const int gate_cost[] = {
    [WIRE] = 0, [NOT] = 2,  [NAND] = 3,   [NOR] = 3,          [XOR] = 6,          [XNOR] = 6,
    [MUX] = 7,  [NMUX] = 7, [SELECT] = 7, [KEEP_FORWARD] = 3, [KEEP_INVERSE] = 3,
};

typedef struct search {
    anneal_circuit circuit;
    anneal_family family;
    uint64_t random;
    uint64_t goal; /* the value of the gate that is being recomputed */
    int usable[MAX_NODES], usable_count;
    uint8_t by_value[1 << BUCKET_BITS]; /* a usable node plus 1; a collision only hides a move */
} search;

static int below(search *s, int bound) {
    s->random = s->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((s->random >> 32) * (uint64_t)bound >> 32);
}

static uint64_t value_of(const search *s, int node) {
    return s->circuit.nodes[node].value;
}

static uint64_t bucket(uint64_t value) {
    return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static int with_value(const search *s, uint64_t value) {
    const int node = s->by_value[bucket(value)] - 1;
    return node != NONE && value_of(s, node) == value ? node : NONE;
}

/* A usable node that equals `value` wherever `care` is set. */
static int agreeing(search *s, uint64_t value, uint64_t care) {
    int at = below(s, s->usable_count);
    for (int left = s->usable_count; left > 0; left--) {
        if (((value_of(s, s->usable[at]) ^ value) & care) == 0) {
            return s->usable[at];
        }
        at = at + 1 == s->usable_count ? 0 : at + 1;
    }
    return NONE;
}

static anneal_node gate(const search *s, int kind, int a, int b, int select) {
    const uint64_t x = value_of(s, a), y = value_of(s, b);
    const uint64_t mask = kind == SELECT ? inverse_half : value_of(s, select);
    uint64_t value = x;
    if (kind == XOR || kind == XNOR) {
        value = x ^ y;
    } else if (kind == MUX || kind == NMUX || kind == SELECT) {
        value = (x & mask) | (y & ~mask);
    } else if (kind == NAND || kind == NOR) {
        value = kind == NAND ? x & y : x | y;
    } else if (kind == KEEP_FORWARD || kind == KEEP_INVERSE) {
        value = x & (kind == KEEP_INVERSE ? inverse_half : ~inverse_half);
    }
    const bool negated = kind == NOT || kind == NAND || kind == NOR || kind == XNOR || kind == NMUX;
    return (anneal_node){negated ? ~value : value, kind, gate_cost[kind], 0, {a, b, select}};
}

static int any_usable(search *s) {
    return s->usable[below(s, s->usable_count)];
}

static anneal_node random_gate(search *s) {
    static const int kinds[][8] = {
        [LINEAR] = {XOR, XOR, XOR, XOR, XOR, XOR, XOR, XOR},
        [TWO_WAY] = {XOR, XOR, XOR, XOR, SELECT, SELECT, SELECT, KEEP_FORWARD},
        [BOOLEAN] = {NOT, NAND, NOR, XOR, XNOR, MUX, NMUX, NAND},
    };
    int kind = kinds[s->family][below(s, 8)];
    const int a = any_usable(s);
    if (kind == KEEP_FORWARD && below(s, 2)) {
        kind = KEEP_INVERSE;
    }
    const int b = kind == NOT || kind == KEEP_FORWARD || kind == KEEP_INVERSE ? a : any_usable(s);
    return gate(s, kind, a, b, kind == MUX || kind == NMUX ? any_usable(s) : a);
}

static bool found(const search *s, anneal_node *out, int kind, int a, int b, int select) {
    if (a == NONE || b == NONE) {
        return false;
    }
    *out = gate(s, kind, a, b, select);
    return out->value == s->goal;
}

/* `value` as a multiplexer that has `node` on one of its legs. */
static bool as_leg(search *s, anneal_node *out, int kind, int node, int select) {
    const uint64_t value = kind == NMUX ? ~s->goal : s->goal;
    const uint64_t mask = kind == SELECT ? inverse_half : value_of(s, select);
    const uint64_t differs = value_of(s, node) ^ value;
    return (!(differs & mask) && found(s, out, kind, node, agreeing(s, value, ~mask), select)) ||
           (!(differs & ~mask) && found(s, out, kind, agreeing(s, value, mask), node, select));
}

static bool as_boolean_gate(search *s, anneal_node *out, int node) {
    const uint64_t goal = s->goal, x = value_of(s, node);
    if (found(s, out, NOT, node, node, node) ||
        (!(~x & ~goal) && found(s, out, NAND, node, agreeing(s, ~goal, x), node)) ||
        (!(x & goal) && found(s, out, NOR, node, agreeing(s, ~goal, ~x), node)) ||
        found(s, out, XNOR, node, with_value(s, ~goal ^ x), node)) {
        return true;
    }
    const int kind = below(s, 2) ? MUX : NMUX;
    const uint64_t value = kind == MUX ? goal : ~goal;
    const int when_set = agreeing(s, value, x);
    return (when_set != NONE && found(s, out, kind, when_set, agreeing(s, value, ~x), node)) ||
           as_leg(s, out, kind, node, any_usable(s));
}

/* The goal as one gate that reads `node`. */
static bool as_gate(search *s, anneal_node *out, int node) {
    if (value_of(s, node) == s->goal) {
        return found(s, out, WIRE, node, node, node);
    }
    return found(s, out, XOR, node, with_value(s, s->goal ^ value_of(s, node)), node) ||
           (s->family == TWO_WAY && as_leg(s, out, SELECT, node, node)) ||
           (s->family == BOOLEAN && as_boolean_gate(s, out, node));
}

static void list_usable(search *s, int target) {
    bool depends[MAX_NODES] = {false};
    memset(s->by_value, 0, sizeof s->by_value);
    s->usable_count = 0;
    for (int i = 0; i < s->circuit.count; i++) {
        const int *in = s->circuit.nodes[i].in;
        depends[i] = i == target || depends[in[0]] || depends[in[1]] || depends[in[2]];
        if (!depends[i]) {
            s->usable[s->usable_count++] = i;
            s->by_value[bucket(value_of(s, i))] = (uint8_t)(i + 1);
        }
    }
}

/* Replaces the gate `target`, and may use the node just past the circuit's end. */
static bool rewire(search *s, int target) {
    anneal_node replacement;
    const int spare = s->circuit.count;
    const bool through_new_gate = spare < MAX_NODES - 1 && below(s, 2);
    list_usable(s, target);
    s->goal = value_of(s, target);
    for (int i = 0; i < TRIES; i++) {
        if (through_new_gate) {
            s->circuit.nodes[spare] = random_gate(s);
            if (with_value(s, value_of(s, spare)) != NONE) {
                continue;
            }
        }
        if (as_gate(s, &replacement, through_new_gate ? spare : any_usable(s))) {
            s->circuit.nodes[target] = replacement;
            return true;
        }
    }
    return false;
}

static int copy_cone(const anneal_circuit *from, anneal_circuit *to, int *place, int node) {
    if (place[node] != NONE) {
        return place[node];
    }
    anneal_node copy = from->nodes[node];
    to->cost += copy.cost;
    if (node < from->input_count) {
        return place[node] = node;
    }
    for (int i = 0; i < 3; i++) {
        copy.in[i] = copy_cone(from, to, place, copy.in[i]);
        const int depth = to->nodes[copy.in[i]].depth + 1;
        copy.depth = i == 0 || depth > copy.depth ? depth : copy.depth;
    }
    if (copy.kind == WIRE) {
        return place[node] = copy.in[0];
    }
    to->nodes[to->count] = copy;
    return place[node] = to->count++;
}

/* Copies what the outputs need, each gate after its operands, and adds up cost and lateness. */
static void copy_live(const anneal_circuit *from, anneal_circuit *to) {
    int place[MAX_NODES];
    memset(place, NONE, sizeof place);
    memcpy(to->nodes, from->nodes, (size_t)from->input_count * sizeof *to->nodes);
    to->count = to->input_count = from->input_count;
    to->output_count = from->output_count;
    to->deadline = from->deadline;
    to->cost = to->lateness = 0;
    for (int i = 0; i < from->output_count; i++) {
        to->outputs[i] = copy_cone(from, to, place, from->outputs[i]);
        const int late = to->nodes[to->outputs[i]].depth - to->deadline;
        to->lateness += late > 0 ? late : 0;
    }
}

/* A move that adds area is accepted with probability temperature / 1000 for each third of a NAND
 * gate that it adds. */
static bool accept(search *s, int growth, int temperature) {
    while (growth > 0 && below(s, 1000) < temperature) {
        growth--;
    }
    return growth <= 0;
}

void anneal(anneal_circuit *circuit, anneal_family family, uint64_t seed, int steps) {
    search s = {.circuit = *circuit, .family = family, .random = seed};
    anneal_circuit trial;
    for (int i = circuit->input_count; i < circuit->count; i++) {
        const anneal_node *node = &circuit->nodes[i];
        s.circuit.nodes[i] = gate(&s, node->kind, node->in[0], node->in[1], node->in[2]);
    }
    copy_live(&s.circuit, circuit);
    s.circuit = *circuit;
    for (int step = 0; step < steps && s.circuit.count > s.circuit.input_count; step++) {
        const int temperature = HOT - (int)((int64_t)(HOT - COLD) * step / steps);
        const int first = s.circuit.input_count;
        const int target = first + below(&s, s.circuit.count - first);
        const anneal_node before = s.circuit.nodes[target];
        if (!rewire(&s, target)) {
            continue;
        }
        copy_live(&s.circuit, &trial);
        /* Lateness is cheap at first, so that area can be found by way of deep circuits. */
        const int fine = 1 + (int)((int64_t)MAX_FINE * step / steps);
        const int fines = fine * (trial.lateness - s.circuit.lateness);
        if (!accept(&s, trial.cost - s.circuit.cost + fines, temperature)) {
            s.circuit.nodes[target] = before;
            continue;
        }
        s.circuit = trial;
        if (trial.lateness != circuit->lateness ? trial.lateness < circuit->lateness
                                                : trial.cost < circuit->cost) {
            *circuit = trial;
        }
    }
}
