// AES in ECB, CBC, CTR and GCM, and GHASH alone. docs/rtl.md describes the three ports.
//
// A command waits in one register until it can be admitted. Then its block enters the ring, and the
// rest of it waits in a queue, to meet the result and retire. There is room for every admitted
// block's result, so back-pressure stops admission and never the ring.
`ifndef CIPHERBED_INTERVAL
`define CIPHERBED_INTERVAL 2
`endif
module aes_core #(
    parameter logic [55:0] SBOX         = "shallow",
    parameter int          LATENCY      = 6,
    parameter int          INTERVAL     = `CIPHERBED_INTERVAL,
    parameter int          CONTEXT_BITS = 3
) (
    input logic clk,
    input logic reset,  // synchronous; abandons all work, and keys must be loaded again

    input  logic                    key_valid,
    output logic                    key_ready,
    input  logic [CONTEXT_BITS-1:0] key_context,
    input  logic [             1:0] key_size,
    input  logic                    key_decrypt,  // for ECB_DECRYPT and CBC_DECRYPT
    input  logic [           255:0] key_data,

    input  logic                    in_valid,
    output logic                    in_ready,
    input  logic [             4:0] in_op,
    input  logic [CONTEXT_BITS-1:0] in_context,
    input  logic [             3:0] in_unused_bytes,  // at the end of a last, partial block
    input  logic [           127:0] in_data,

    output logic         out_valid,
    input  logic         out_ready,
    output logic [127:0] out_data,

    // For counters. A command that waits shows the first reason that applies.
    output logic       issuing,
    output logic [7:0] occupancy,
    output logic       hashing,
    output logic       stall_key,
    output logic       stall_chain,
    output logic       stall_queue,
    output logic       stall_ring
);
  localparam int CONTEXTS = 1 << CONTEXT_BITS;
  // A ring's worth, and two for the cycles that a block takes to retire.
  localparam int QUEUE_DEPTH = LATENCY / INTERVAL + 2;

  logic held, admit;
  logic [4:0] op;
  logic [CONTEXT_BITS-1:0] held_context;
  logic [3:0] unused_bytes;
  logic [127:0] data;

  assign in_ready = !held || admit;
  always_ff @(posedge clk) begin
    if (in_valid && in_ready) begin
      op <= in_op;
      held_context <= in_context;
      unused_bytes <= in_unused_bytes;
      data <= in_data;
    end
    held <= !reset && (in_valid || !in_ready);
  end

  // ---- The modes: what is enciphered, what is added to the result, and what is chained ----

  logic [127:0] chains[0:CONTEXTS-1];
  wire [127:0] chain = chains[held_context];
  logic [127:0] block, pad, next_chain;
  logic writes_chain;

  always_comb begin
    block = chain;
    pad = '0;
    next_chain = data;
    writes_chain = 1'b0;
    case (op)
      command::SET_IV: writes_chain = 1'b1;
      command::GCM_NONCE: {writes_chain, next_chain[31:0]} = {1'b1, 32'd1};
      command::ECB_ENCRYPT, command::ECB_DECRYPT: block = data;
      command::CBC_ENCRYPT: block = data ^ chain;
      command::CBC_DECRYPT: begin
        block = data;
        pad = chain;
        writes_chain = 1'b1;
      end
      command::CTR, command::GCM_MASK, command::GCM_ENCRYPT, command::GCM_DECRYPT: begin
        if (op != command::GCM_MASK) pad = data;
        next_chain = chain + 1'b1;
        if (op != command::CTR) next_chain[127:32] = chain[127:32];
        writes_chain = 1'b1;
      end
      command::GCM_START: block = '0;
      default: pad = data;
    endcase
  end

  // ---- Admission ----

  logic has_key, has_slot, queue_full, retiring;
  logic [4:0] oldest_op;
  logic [CONTEXT_BITS-1:0] oldest_context;
  logic [127:0] late_chain;
  logic [CONTEXTS-1:0] chain_pending;

  wire uses_cipher = command::uses_cipher(op);
  wire queued = op != command::SET_IV && op != command::GCM_NONCE;
  wire chaining_late = retiring && command::chains_late(oldest_op);

  wire needs_key = uses_cipher && !has_key;
  wire needs_chain = chain_pending[held_context] || writes_chain && chaining_late;
  wire needs_queue = queued && queue_full;
  wire needs_slot = uses_cipher && !has_slot;
  assign stall_key = held && needs_key;
  assign stall_chain = held && !needs_key && needs_chain;
  assign stall_queue = held && !needs_key && !needs_chain && needs_queue;
  assign stall_ring = held && !needs_key && !needs_chain && !needs_queue && needs_slot;
  assign admit = held && !needs_key && !needs_chain && !needs_queue && !needs_slot;

  always_ff @(posedge clk) begin
    if (chaining_late || admit && writes_chain) begin
      chains[chaining_late?oldest_context : held_context] <=
          chaining_late ? late_chain : next_chain;
    end
    if (chaining_late) chain_pending[oldest_context] <= 1'b0;
    if (admit && command::chains_late(op)) chain_pending[held_context] <= 1'b1;
    if (reset) chain_pending <= '0;
  end

  // ---- The cipher ----

  logic ring_key_ready, enciphered;
  logic [127:0] enciphered_block;
  wire old_key_needed = held && held_context == key_context;
  assign key_ready = ring_key_ready && !old_key_needed;

  cipher_ring #(
      .SBOX(SBOX),
      .LATENCY(LATENCY),
      .INTERVAL(INTERVAL),
      .CONTEXT_BITS(CONTEXT_BITS)
  ) ring (
      .clk,
      .reset,
      .key_valid(key_valid && !old_key_needed),
      .key_ready(ring_key_ready),
      .key_context,
      .key_size,
      .key_decrypt,
      .key_data,
      .enter(admit && uses_cipher),
      .has_key,
      .has_slot,
      .in_context(held_context),
      .in_decrypt(op == command::ECB_DECRYPT || op == command::CBC_DECRYPT),
      .in_block(block),
      .out_valid(enciphered),
      .out_block(enciphered_block),
      .issuing,
      .occupancy
  );

  // ---- Retirement ----

  logic queue_empty, no_result, unused_results_full;
  logic [3:0] oldest_unused_bytes;
  logic [127:0] oldest_pad, oldest_result;
  wire oldest_uses_cipher = command::uses_cipher(oldest_op);

  fifo #(.WIDTH(128 + CONTEXT_BITS + 9), .DEPTH(QUEUE_DEPTH)) queue (
      .clk,
      .reset,
      .push(admit && queued),
      .newest({op, held_context, unused_bytes, pad}),
      .pop(retiring),
      .oldest({oldest_op, oldest_context, oldest_unused_bytes, oldest_pad}),
      .empty(queue_empty),
      .full(queue_full)
  );

  fifo #(.WIDTH(128), .DEPTH(QUEUE_DEPTH)) results (
      .clk,
      .reset,
      .push(enciphered),
      .newest(enciphered_block),
      .pop(retiring && oldest_uses_cipher),
      .oldest(oldest_result),
      .empty(no_result),
      .full(unused_results_full)
  );

  retire back_end (
      .clk,
      .reset,
      .valid(!queue_empty && !(oldest_uses_cipher && no_result)),
      .done(retiring),
      .op(oldest_op),
      .unused_bytes(oldest_unused_bytes),
      .pad(oldest_pad),
      .result(oldest_result),
      .value(late_chain),
      .out_valid,
      .out_ready,
      .out_data,
      .hashing
  );
endmodule
