// An S-box to start from. It must have these three ports, and no registers.
//
//     cipherbed check --backend rtl:sbox=sbox.sv --op 'aes-*'
//     cipherbed synth sbox.sv
//
// It is written to be read, not to be small. It inverts a Y + b in GF(16)[Y] / (Y^2 + Y + 8).
module sbox_example (
    input  logic       inverse,
    input  logic [7:0] x,
    output logic [7:0] y
);
  // Bit matrices, a byte for each row: from AES's basis to ours, and back.
  localparam logic [63:0] INTO = 64'ha0acd27018fc04a1, BACK = 64'hd48e54cac202b081;

  function automatic logic [7:0] transform(input logic [63:0] matrix, input logic [7:0] v);
    for (int i = 0; i < 8; i++) transform[i] = ^(matrix[8*i+:8] & v);
  endfunction

  function automatic logic [7:0] rotate(input logic [7:0] v, input int places);
    rotate = v << places | v >> 8 - places;
  endfunction

  // In GF(16), modulo z^4 + z + 1.
  function automatic logic [3:0] times(input logic [3:0] p, input logic [3:0] q);
    logic [6:0] wide;
    wide = 0;
    for (int i = 0; i < 4; i++) wide ^= {3'b0, p & {4{q[i]}}} << i;
    times = wide[3:0] ^ {1'b0, wide[6:4]} ^ {wide[6:4], 1'b0};
  endfunction

  localparam logic [63:0] RECIPROCALS = 64'h834a5c2f67bde910;

  logic [3:0] a, b;
  wire [7:0] undone = rotate(x, 1) ^ rotate(x, 3) ^ rotate(x, 6) ^ 8'h05;
  assign {a, b} = transform(INTO, inverse ? undone : x);

  wire [3:0] norm = times(4'd8, times(a, a)) ^ times(a ^ b, b);
  wire [3:0] scale = RECIPROCALS[4*norm+:4];
  wire [7:0] w = transform(BACK, {times(a, scale), times(a ^ b, scale)});

  wire [7:0] affine = w ^ rotate(w, 1) ^ rotate(w, 2) ^ rotate(w, 3) ^ rotate(w, 4) ^ 8'h63;
  assign y = inverse ? w : affine;
endmodule
