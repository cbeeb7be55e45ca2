// sbox_tower's arithmetic and bases, from a search that also counts depth.
module sbox_shallow (
    input  logic       inverse,
    input  logic [7:0] x,
    output logic [7:0] y
);
  logic [8:0] a, b, reciprocal;
  logic [3:0] norm;

  shallow_enter enter (.inverse, .x, .a, .b);
  shallow_norm take_norm (.a, .b, .norm);
  shallow_invert invert_norm (.x(norm), .y(reciprocal));
  shallow_leave leave (
      .inverse,
      .a_terms_n(~(b & reciprocal)),
      .b_terms_n(~(a & reciprocal)),
      .y
  );
endmodule
