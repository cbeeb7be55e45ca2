// The S-box of Kounavis et al., "Encrypting the Internet", section 5.2: it inverts in GF((2^2)^4).
module sbox_gf22_4 (
    input  logic       inverse,
    input  logic [7:0] x,
    output logic [7:0] y
);
  logic [7:0] a, b;

  gf22_4_enter enter (.inverse, .x, .y(a));
  quartic_cramer invert (.a, .b);
  gf22_4_leave leave (.inverse, .x(b), .y);
endmodule
