// GHASH on one 64-bit multiplier: digest = (digest + block) H, a block every five cycles.
// `set_key`, `set_digest` and `absorb` all take `block`, and only while `ready`.
module ghash (
    input logic clk,
    input logic reset,

    input logic         set_key,
    input logic         set_digest,
    input logic         clear_digest,
    input logic         absorb,
    input logic [127:0] block,

    output logic         ready,
    output logic [127:0] digest
);
  // GCM puts a polynomial's constant term in a block's top bit.
  function automatic logic [127:0] reflect(input logic [127:0] x);
    for (int i = 0; i < 128; i++) reflect[i] = x[127-i];
  endfunction

  // The remainder by g = x^128 + x^7 + x^2 + x + 1, as in section 5.4 of Kounavis et al. Since
  // x^256 / g is g, both of Barrett's multiplications are by g, and so are shifts.
  function automatic logic [127:0] reduce(input logic [255:0] product);
    logic [63:0] top;
    logic [127:0] quotient;
    top = product[255:192];
    quotient = {top, product[191:128] ^ top >> 63 ^ top >> 62 ^ top >> 57};
    reduce = product[127:0] ^ quotient ^ quotient << 1 ^ quotient << 2 ^ quotient << 7;
  endfunction

  // Karatsuba's three products, each named for the step in which it is in the multiplier.
  logic multiplying_low, multiplying_high, multiplying_sums, reducing;
  wire multiplying = multiplying_low || multiplying_high || multiplying_sums;
  assign ready = !multiplying && !reducing;

  logic [127:0] key, operand, product, low, high;
  clmul64 multiplier (
      .clk,
      .enable(multiplying),
      .a((multiplying_low ? '0 : operand[127:64]) ^ (multiplying_high ? '0 : operand[63:0])),
      .b((multiplying_low ? '0 : key[127:64]) ^ (multiplying_high ? '0 : key[63:0])),
      .product
  );

  always_ff @(posedge clk) begin
    {multiplying_low, multiplying_high, multiplying_sums, reducing} <=
        reset ? '0 : {absorb, multiplying_low, multiplying_high, multiplying_sums};
    if (set_key) key <= reflect(block);
    if (absorb) operand <= reflect(digest ^ block);
    if (multiplying_high) low <= product;
    if (multiplying_sums) high <= product;

    if (clear_digest) digest <= '0;
    else if (set_digest) digest <= block;
    else if (reducing) begin
      digest <= reflect(reduce({high, low} ^ {64'b0, product ^ high ^ low, 64'b0}));
    end
  end
endmodule
