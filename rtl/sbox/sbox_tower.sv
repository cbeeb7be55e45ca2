// Our smallest S-box. It inverts in GF(((2^2)^2)^2), with a normal basis at every level:
//
//     1 / (a Y + b Y^16) = (b / norm) Y + (a / norm) Y^16
//
// An element of GF(16) travels as the nine sums of its coordinates that Karatsuba's method reads,
// so a product is nine NAND gates, and whichever linear layer comes next adds them up.
module sbox_tower (
    input  logic       inverse,
    input  logic [7:0] x,
    output logic [7:0] y
);
  logic [8:0] a, b, reciprocal;
  logic [3:0] norm;

  tower_enter enter (.inverse, .x, .a, .b);
  tower_norm take_norm (.a, .b, .norm);
  gf16_invert invert_norm (.x(norm), .y(reciprocal));
  tower_leave leave (.inverse, .a_terms_n(~(b & reciprocal)), .b_terms_n(~(a & reciprocal)), .y);
endmodule
