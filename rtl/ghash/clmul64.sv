// The carry-less product of two 64-bit words, as PCLMULQDQ gives it, one cycle after `enable`.
module clmul64 (
    input  logic         clk,
    input  logic         enable,
    input  logic [ 63:0] a,
    input  logic [ 63:0] b,
    output logic [127:0] product
);
  // Bit k is the parity of x[i] y[k - i] over all i: one balanced tree for each bit.
  function automatic logic [127:0] multiply(input logic [63:0] x, input logic [63:0] y);
    logic [63:0] reversed;
    for (int i = 0; i < 64; i++) reversed[i] = y[63-i];
    for (int k = 0; k < 64; k++) begin
      multiply[k] = ^(x & reversed >> 63 - k);
      multiply[64+k] = ^(x & reversed << k + 1);
    end
  endfunction

  always_ff @(posedge clk) if (enable) product <= multiply(a, b);
endmodule
