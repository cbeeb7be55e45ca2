// A core to start from: AES-128 encryption, a column in each cycle, with round keys made on the way.
//
//     cipherbed check --backend rtl:core=iterative.f --op aes-128-ecb-enc
//     cipherbed synth iterative.f --route
//
// Raise `start` for a cycle, with `key` and `plaintext`. `done` rises 50 cycles later, and stays.
module iterative (
    input  logic         clk,
    input  logic         reset,
    input  logic         start,
    input  logic [127:0] key,
    input  logic [127:0] plaintext,
    output logic         done,
    output logic [127:0] ciphertext
);
  function automatic logic [7:0] times2(input logic [7:0] v);
    times2 = v << 1 ^ (v[7] ? 8'h1b : 8'h00);
  endfunction

  function automatic logic [31:0] mix_column(input logic [31:0] column);
    logic [7:0] a, b, c, d;
    {a, b, c, d} = column;
    mix_column = column ^ {4{a ^ b ^ c ^ d}} ^
        {times2(a ^ b), times2(b ^ c), times2(c ^ d), times2(d ^ a)};
  endfunction

  function automatic logic [127:0] shift_rows(input logic [127:0] s);
    for (int i = 0; i < 16; i++) shift_rows[127-8*i-:8] = s[127-8*(5*i%16)-:8];
  endfunction

  // A round has five steps. In the first, the four S-boxes serve the key schedule and the rows
  // shift. In each of the others, a column and its key leave at the top and return at the bottom.
  logic [127:0] state, round_key;
  logic [7:0] round_constant;
  logic [2:0] step;
  wire last_round = round_constant == 8'h36;

  logic [31:0] substituted;
  wire [31:0] word = step == 0 ? {round_key[23:0], round_key[31:24]} : state[127:96];
  for (genvar i = 0; i < 32; i += 8) begin : lane
    sbox_example sbox (.inverse(1'b0), .x(word[i+:8]), .y(substituted[i+:8]));
  end

  wire [31:0] key_word = round_key[127:96] ^ (step == 1 ? '0 : round_key[31:0]);
  wire [31:0] column = last_round ? substituted : mix_column(substituted);
  assign ciphertext = state;

  always_ff @(posedge clk) begin
    if (reset) begin
      done <= 1;
    end else if (start) begin
      state <= plaintext ^ key;
      round_key <= key;
      round_constant <= 1;
      step <= 0;
      done <= 0;
    end else if (!done) begin
      if (step == 0) begin
        state <= shift_rows(state);
        round_key[127:96] <= round_key[127:96] ^ substituted ^ {round_constant, 24'b0};
      end else begin
        state <= {state[95:0], column ^ key_word};
        round_key <= {round_key[95:0], key_word};
      end
      step <= step == 4 ? 0 : step + 1;
      if (step == 4) round_constant <= times2(round_constant);
      done <= step == 4 && last_round;
    end
  end
endmodule
