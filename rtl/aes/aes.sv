// AES's linear steps. A block's first byte is bits 127:120, so a column is a big-endian word.
package aes;
  // Key sizes, and the rounds that each takes.
  localparam logic [1:0] KEY_128 = 2'd0, KEY_192 = 2'd1, KEY_256 = 2'd2;

  function automatic logic [3:0] rounds(input logic [1:0] size);
    rounds = size == aes::KEY_256 ? 4'd14 : size == aes::KEY_192 ? 4'd12 : 4'd10;
  endfunction

  function automatic logic [127:0] shift_rows(input logic [127:0] state, input logic inverse);
    logic [127:0] left, right;
    left = {state[95:0], state[127:96]};
    right = {state[31:0], state[127:32]};
    shift_rows = state & {4{32'hff000000}} | (inverse ? right : left) & {4{32'h00ff0000}} |
        {state[63:0], state[127:64]} & {4{32'h0000ff00}} |
        (inverse ? left : right) & {4{32'h000000ff}};
  endfunction

  // Each of four bytes times x.
  function automatic logic [31:0] times2(input logic [31:0] column);
    logic [31:0] carries;
    carries = column >> 7 & 32'h01010101;
    times2 = column << 1 & 32'hfefefefe ^ carries ^ carries << 1 ^ carries << 3 ^ carries << 4;
  endfunction

  // InvMixColumns is MixColumns after a multiplication by 4 y^2 + 5, so the two share most gates.
  function automatic logic [31:0] mix_column(input logic [31:0] column, input logic inverse);
    logic [31:0] a, next, pairs;
    a = column;
    if (inverse) a = a ^ aes::times2(aes::times2(a ^ {a[15:0], a[31:16]}));
    next = {a[23:0], a[31:24]};
    pairs = a ^ next;
    mix_column = aes::times2(pairs) ^ next ^ {pairs[15:0], pairs[31:16]};
  endfunction
endpackage
