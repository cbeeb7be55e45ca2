// The parts of the core side by side, each on pins of its own.
module units (
    input logic clk,
    input logic reset,

    input  logic        inverse,
    input  logic [ 7:0] sbox_in,
    output logic [31:0] sbox_out,  // from the lowest byte: table, gf22_4, tower, forward gf22_4

    input  logic [127:0] factors,
    output logic [127:0] product,

    // Round units with a latency and interval of 6 and 2 (the default), 3 and 1, and 9 and 4.
    input  logic         in_valid,
    input  logic         in_decrypt,
    input  logic         in_last,
    input  logic [127:0] in_state,
    input  logic [127:0] in_key,
    input  logic [  7:0] in_tag,
    output logic [  2:0] in_ready,
    output logic [  2:0] out_valid,
    output logic [383:0] out_state,
    output logic [ 23:0] out_tag
);
  sbox_table by_table (.inverse, .x(sbox_in), .y(sbox_out[7:0]));
  sbox_gf22_4 by_cramer (.inverse, .x(sbox_in), .y(sbox_out[15:8]));
  sbox_tower by_tower (.inverse, .x(sbox_in), .y(sbox_out[23:16]));
  sbox_gf22_4_forward forward_only (.x(sbox_in), .y(sbox_out[31:24]));

  clmul64 multiplier (.clk, .enable(1'b1), .a(factors[63:0]), .b(factors[127:64]), .product);

  aes_round #(.TAG_BITS(8)) usual (
      .in_ready(in_ready[0]),
      .out_valid(out_valid[0]),
      .out_state(out_state[0+:128]),
      .out_tag(out_tag[0+:8]),
      .*
  );
  aes_round #(.SBOX("table"), .LATENCY(3), .INTERVAL(1), .TAG_BITS(8)) fastest (
      .in_ready(in_ready[1]),
      .out_valid(out_valid[1]),
      .out_state(out_state[128+:128]),
      .out_tag(out_tag[8+:8]),
      .*
  );
  aes_round #(.SBOX("gf22_4"), .LATENCY(9), .INTERVAL(4), .TAG_BITS(8)) narrowest (
      .in_ready(in_ready[2]),
      .out_valid(out_valid[2]),
      .out_state(out_state[256+:128]),
      .out_tag(out_tag[16+:8]),
      .*
  );
endmodule
