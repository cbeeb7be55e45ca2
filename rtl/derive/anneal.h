/* The annealer's interface, which circuit.py mirrors. */
#ifndef RTL_DERIVE_ANNEAL_H
#define RTL_DERIVE_ANNEAL_H

#include <stdint.h>

enum { MAX_NODES = 200, MAX_OUTPUTS = 18 };

/* MUX is `in[2] ? in[0] : in[1]`. SELECT is the same with the direction as its select. */
enum { WIRE, NOT, NAND, NOR, XOR, XNOR, MUX, NMUX, SELECT, KEEP_FORWARD, KEEP_INVERSE };

/* The gates that may be used: XOR; XOR and those that read the direction; or NOT to NMUX. */
typedef enum anneal_family { LINEAR, TWO_WAY, BOOLEAN } anneal_family;

typedef struct anneal_node {
    uint64_t value;
    int kind;
    int cost;  /* an input's is charged only if it is read */
    int depth; /* gates on the longest path to here; an input's is given */
    int in[3]; /* unused operands repeat in[0], and an input names itself */
} anneal_node;

typedef struct anneal_circuit {
    int input_count, count, output_count, cost;
    int deadline; /* the depth that no output should pass */
    int lateness; /* by how much they do, added up */
    int outputs[MAX_OUTPUTS];
    anneal_node nodes[MAX_NODES]; /* the inputs, then each gate after its operands */
} anneal_circuit;

/* Replaces the circuit with the cheapest of the least late equivalents that were met. Gates'
 * values, costs and depths are filled in here. */
__attribute__((visibility("default"))) void anneal(anneal_circuit *circuit, anneal_family family,
                                                   uint64_t seed, int steps);

#endif
