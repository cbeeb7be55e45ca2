// The four instructions of Kounavis et al., "Encrypting the Internet", table 1:
//
//                  !in_last   in_last
//     !in_decrypt  AESENC     AESENCLAST
//     in_decrypt   AESDEC     AESDECLAST
//
// A round may be issued every INTERVAL cycles. Its result and its tag come out LATENCY cycles
// later, for one cycle: like a processor's execution unit, this never stalls. The state passes
// through in INTERVAL slices, so the unit has 16 / INTERVAL S-boxes.
module aes_round #(
    parameter logic [55:0] SBOX     = "shallow",
    parameter int          LATENCY  = 6,        // at least INTERVAL + 2
    parameter int          INTERVAL = 2,        // 1, 2 or 4
    parameter int          TAG_BITS = 1
) (
    input logic clk,
    input logic reset,

    input  logic                in_valid,
    output logic                in_ready,
    input  logic                in_decrypt,
    input  logic                in_last,
    input  logic [       127:0] in_state,
    input  logic [       127:0] in_key,
    input  logic [TAG_BITS-1:0] in_tag,

    output logic                out_valid,
    output logic [       127:0] out_state,
    output logic [TAG_BITS-1:0] out_tag
);
  localparam int SLICE = 128 / INTERVAL;

  if (INTERVAL != 1 && INTERVAL != 2 && INTERVAL != 4) begin : bad_interval
    $error("INTERVAL must be 1, 2 or 4");
  end
  if (LATENCY < INTERVAL + 2) begin : bad_latency
    $error("LATENCY must be at least INTERVAL + 2");
  end

  logic [LATENCY-1:0] issued;  // bit i: a round was issued i + 1 cycles ago
  wire issue = in_valid && in_ready;
  always_ff @(posedge clk) issued <= reset ? '0 : {issued[LATENCY-2:0], issue};
  assign in_ready  = issued << LATENCY - (INTERVAL - 1) == '0;
  assign out_valid = issued[LATENCY-1];
  delay_line #(.WIDTH(TAG_BITS), .CYCLES(LATENCY)) tags (.clk, .x(in_tag), .y(out_tag));

  // ShiftRows. After it the columns are independent, and leave from the top a slice at a time.
  logic [127:0] shifted, shifted_key;
  logic shifted_decrypt, shifted_last;
  always_ff @(posedge clk) begin
    if (in_ready) begin
      shifted <= aes::shift_rows(in_state, in_decrypt);
      shifted_key <= in_key;
      shifted_decrypt <= in_decrypt;
      shifted_last <= in_last;
    end else begin
      shifted <= shifted << SLICE;
      shifted_key <= shifted_key << SLICE;
    end
  end

  // SubBytes.
  logic [SLICE-1:0] looked_up, substituted, substituted_key;
  logic substituted_decrypt, substituted_last;
  sub_bytes #(.SBOX(SBOX), .BYTES(SLICE / 8)) sboxes (
      .inverse(shifted_decrypt),
      .x(shifted[127-:SLICE]),
      .y(looked_up)
  );
  always_ff @(posedge clk) begin
    substituted <= looked_up;
    substituted_key <= shifted_key[127-:SLICE];
    substituted_decrypt <= shifted_decrypt;
    substituted_last <= shifted_last;
  end

  // MixColumns and AddRoundKey.
  logic [SLICE-1:0] mixed, finished;
  for (genvar i = 0; i < SLICE; i += 32) begin : column
    wire [31:0] bytes = substituted[i+:32];
    assign mixed[i+:32] = substituted_key[i+:32] ^
        (substituted_last ? bytes : aes::mix_column(bytes, substituted_decrypt));
  end

  // The rest of the latency is bare registers, for retiming to spread through the logic above.
  localparam int SPARE_STAGES = LATENCY - INTERVAL - 2;
  delay_line #(.WIDTH(SLICE), .CYCLES(SPARE_STAGES)) spare (.clk, .x(mixed), .y(finished));

  always_ff @(posedge clk) begin
    out_state <= out_state << SLICE;
    out_state[SLICE-1:0] <= finished;
  end
endmodule
