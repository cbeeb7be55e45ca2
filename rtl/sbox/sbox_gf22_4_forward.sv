// sbox_gf22_4 in the forward direction alone, which is what the paper counts.
module sbox_gf22_4_forward (
    input  logic [7:0] x,
    output logic [7:0] y
);
  sbox_gf22_4 both (.inverse(1'b0), .x, .y);
endmodule
