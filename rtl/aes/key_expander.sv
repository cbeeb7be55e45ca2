// Gives one round key a cycle, from the cycle after `start`, for every key size. For decryption
// they are those of the equivalent inverse cipher, numbered in the order in which they are used.
module key_expander #(
    parameter logic [55:0] SBOX = "shallow"
) (
    input logic clk,
    input logic reset,

    input logic         start,  // only while !busy
    input logic [  1:0] start_size,
    input logic         start_decrypt,
    input logic [255:0] start_key,  // from the top bit down

    output logic         busy,
    output logic [  3:0] round,
    output logic [127:0] round_key
);
  // The schedule's latest 4, 6 or 8 words, oldest at the top. Four leave and four join each cycle.
  logic [255:0] window;
  logic [1:0] size;
  logic decrypt;
  logic [3:0] step;
  logic [1:0] step_mod3;
  logic [7:0] round_constant;

  wire [3:0] rounds = aes::rounds(size);
  assign round = decrypt ? rounds - step : step;
  for (genvar i = 0; i < 128; i += 32) begin : column
    wire [31:0] word = window[128+i+:32];
    assign round_key[i+:32] =
        decrypt && step != 0 && step != rounds ? aes::mix_column(word, 1'b1) : word;
  end

  // At most one of four new words needs SubWord: the first, or with a 192-bit key the third.
  wire substitute_first = size != aes::KEY_192 || step_mod3 == 0;
  wire substitute_third = size == aes::KEY_192 && step_mod3 == 1;
  wire rotate = size == aes::KEY_256 ? !step[0] : substitute_first || substitute_third;

  wire [31:0] newest =
      size == aes::KEY_128 ? window[159:128] : size == aes::KEY_192 ? window[95:64] : window[31:0];

  // The S-boxes lie on the longest path, so their input is chosen a cycle early.
  logic [31:0] to_substitute, sub_word;
  sub_bytes #(.SBOX(SBOX), .BYTES(4)) sboxes (.inverse(1'b0), .x(to_substitute), .y(sub_word));
  wire [31:0] scrambled =
      rotate ? {sub_word[23:16] ^ round_constant, sub_word[15:0], sub_word[31:24]} : sub_word;

  // Each word adds the one before it. The S-boxes' result comes late, so it is added last.
  wire [31:0] first = window[255:224] ^ (substitute_first ? '0 : newest);
  wire [31:0] second = window[223:192] ^ first;
  wire [31:0] third = window[191:160] ^ (substitute_third ? '0 : second);
  wire [31:0] fourth = window[159:128] ^ third;
  wire [31:0] in_first = substitute_first ? scrambled : '0;
  wire [31:0] in_third = substitute_first || substitute_third ? scrambled : '0;
  wire [127:0] joining = {first, second, third, fourth} ^ {{2{in_first}}, {2{in_third}}};

  // If the next step substitutes for its third word, the S-boxes will need its second.
  wire third_next = size == aes::KEY_192 && step_mod3 == 0;
  wire [31:0] ahead = third_next ? window[127:96] ^ window[95:64] : '0;

  always_ff @(posedge clk) begin
    if (start) begin
      window <= start_key;
      to_substitute <= start_size == aes::KEY_128 ? start_key[159:128] :
          start_size == aes::KEY_192 ? start_key[95:64] : start_key[31:0];
      size <= start_size;
      decrypt <= start_decrypt;
      step <= 0;
      step_mod3 <= 0;
      round_constant <= 1;
    end else if (busy) begin
      window <= {
        size == aes::KEY_128 ? joining[127:64] : window[127:64],
        size == aes::KEY_128 ? joining[63:0] :
            size == aes::KEY_192 ? joining[127:64] : window[63:0],
        size == aes::KEY_192 ? joining[63:0] : joining[127:64],
        joining[63:0]
      };
      to_substitute <= fourth ^ ahead ^ in_third;
      step <= step + 1;
      step_mod3 <= step_mod3 == 2 ? 0 : step_mod3 + 1;
      if (rotate) round_constant <= round_constant[7] ? 8'h1b : round_constant << 1;
    end
    busy <= !reset && (start || busy && step != rounds);
  end
endmodule
