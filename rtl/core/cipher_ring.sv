// Whole AES: blocks go round the round unit until they are done, LATENCY / INTERVAL at a time, and
// leave in the order in which they came. Each reads the round keys of its own context.
module cipher_ring #(
    parameter logic [55:0] SBOX         = "shallow",
    parameter int          LATENCY      = 6,
    parameter int          INTERVAL     = 2,
    parameter int          CONTEXT_BITS = 3
) (
    input logic clk,
    input logic reset,

    input  logic                    key_valid,
    output logic                    key_ready,  // once no block in the ring needs the old key
    input  logic [CONTEXT_BITS-1:0] key_context,
    input  logic [             1:0] key_size,
    input  logic                    key_decrypt,
    input  logic [           255:0] key_data,

    input  logic                    enter,  // only if has_key and has_slot
    output logic                    has_key,
    output logic                    has_slot,
    input  logic [CONTEXT_BITS-1:0] in_context,
    input  logic                    in_decrypt,
    input  logic [           127:0] in_block,

    output logic         out_valid,
    output logic [127:0] out_block,

    output logic       issuing,
    output logic [7:0] occupancy
);
  localparam int CONTEXTS = 1 << CONTEXT_BITS, LAST_PHASE = INTERVAL - 1;
  localparam int COUNT_BITS = $clog2(LATENCY / INTERVAL + 1);

  if (LATENCY % INTERVAL != 0 || LATENCY / INTERVAL > 255) begin : bad_latency
    $error("LATENCY must be a multiple of INTERVAL, and at most 255 times it");
  end

  // ---- Keys ----

  // Synthesis leaves this as a register file with one write port and two read ports.
  (* ram_style = "distributed" *) logic [127:0] round_keys[0:15*CONTEXTS-1];
  logic [2*CONTEXTS-1:0] sizes;
  logic [CONTEXTS-1:0] in_use;

  logic expanding;
  logic [CONTEXT_BITS-1:0] expanding_context;
  logic [3:0] expanded_round;
  logic [127:0] expanded_key;
  assign key_ready = !expanding && !in_use[key_context];
  assign has_key   = !expanding || expanding_context != in_context;
  wire take_key = key_valid && key_ready;

  key_expander #(.SBOX(SBOX)) expander (
      .clk,
      .reset,
      .start(take_key),
      .start_size(key_size),
      .start_decrypt(key_decrypt),
      .start_key(key_data),
      .busy(expanding),
      .round(expanded_round),
      .round_key(expanded_key)
  );

  always_ff @(posedge clk) begin
    if (take_key) expanding_context <= key_context;
    for (int i = 0; i < CONTEXTS; i++) begin
      if (take_key && key_context == i[CONTEXT_BITS-1:0]) sizes[2*i+:2] <= key_size;
    end
    if (expanding) round_keys[{expanded_round, expanding_context}] <= expanded_key;
  end

  // ---- Blocks ----

  // Blocks enter only in phase 0, which is also when they come round. All those in the ring have
  // keys of one size, so that none overtakes another.
  logic [1:0] phase, ring_size;
  wire [1:0] in_size = sizes[2*in_context+:2];
  wire [3:0] rounds = aes::rounds(ring_size);

  logic unit_ready, returned, returned_decrypt;
  logic [CONTEXT_BITS-1:0] returned_context;
  logic [3:0] returned_round;
  assign out_valid = returned && returned_round == rounds;
  wire again = returned && !out_valid;
  assign has_slot = phase == 0 && unit_ready && !again && (occupancy == 0 || in_size == ring_size);
  assign issuing  = again || enter;

  wire [CONTEXT_BITS-1:0] issue_context = again ? returned_context : in_context;
  wire [3:0] issue_round = again ? returned_round + 1'b1 : 4'd1;
  wire issue_decrypt = again ? returned_decrypt : in_decrypt;

  aes_round #(
      .SBOX(SBOX),
      .LATENCY(LATENCY),
      .INTERVAL(INTERVAL),
      .TAG_BITS(CONTEXT_BITS + 5)
  ) unit (
      .clk,
      .reset,
      .in_valid(issuing),
      .in_ready(unit_ready),
      .in_decrypt(issue_decrypt),
      .in_last(issue_round == rounds),
      .in_state(again ? out_block : in_block ^ round_keys[{4'd0, in_context}]),
      .in_key(round_keys[{issue_round, issue_context}]),
      .in_tag({issue_context, issue_round, issue_decrypt}),
      .out_valid(returned),
      .out_state(out_block),
      .out_tag({returned_context, returned_round, returned_decrypt})
  );

  always_ff @(posedge clk) begin
    phase <= reset || phase == LAST_PHASE[1:0] ? '0 : phase + 1'b1;
    if (enter) ring_size <= in_size;
    occupancy <= reset ? '0 : occupancy + {7'b0, enter} - {7'b0, out_valid};
  end

  for (genvar i = 0; i < CONTEXTS; i++) begin : users
    logic [COUNT_BITS-1:0] blocks;
    wire entering = enter && in_context == i, leaving = out_valid && returned_context == i;
    always_ff @(posedge clk) begin
      if (reset) blocks <= '0;
      else if (entering != leaving) blocks <= entering ? blocks + 1'b1 : blocks - 1'b1;
    end
    assign in_use[i] = blocks != 0;
  end
endmodule
