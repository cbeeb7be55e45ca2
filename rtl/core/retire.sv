// The second half of every command, done in order: the XOR after the cipher, GHASH and the answer.
module retire (
    input logic clk,
    input logic reset,

    input  logic         valid,  // the command is here, with its result if it uses the cipher
    output logic         done,
    input  logic [  4:0] op,
    input  logic [  3:0] unused_bytes,
    input  logic [127:0] pad,
    input  logic [127:0] result,

    output logic [127:0] value,  // what a command that chains late leaves in its context

    output logic         out_valid,
    input  logic         out_ready,
    output logic [127:0] out_data,

    output logic hashing
);
  logic hash_ready;
  logic [127:0] digest, tag_mask;
  logic [35:0] aad_bytes, text_bytes;  // GCM allows under 2^36 bytes of text

  wire answers = command::is_text(op) || op == command::HASH_READ;
  wire hashes_text = command::is_gcm_text(op) || op == command::GCM_IV;
  wire new_key = op == command::GCM_START || op == command::HASH_KEY;
  wire new_digest = new_key || op == command::GCM_IV_END;
  wire able = valid && (op <= command::CTR || hash_ready);

  assign hashing = !hash_ready;
  assign out_valid = able && answers;
  assign done = able && (!answers || out_ready);

  logic [127:0] used;
  for (genvar i = 0; i < 16; i++) begin : byte_mask
    assign used[8*i+:8] = {8{unused_bytes < i + 1}};
  end

  always_comb begin
    if (op == command::GCM_IV_END) value = digest;
    else if (op == command::HASH_READ) value = digest ^ tag_mask;
    else value = (command::uses_cipher(op) ? pad ^ result : pad) & used;
  end
  // H and the tag's mask pass through `value` too, and must not show on the pins.
  assign out_data = out_valid ? value : '0;

  wire [127:0] lengths = {25'b0, aad_bytes, 3'b0, 25'b0, text_bytes, 3'b0};
  wire [127:0] hashed_text = op == command::GCM_DECRYPT ? pad & used : value;
  ghash hash (
      .clk,
      .reset,
      .set_key(done && new_key),
      .set_digest(done && op == command::HASH_SET),
      .clear_digest(done && new_digest),
      .absorb(done && (hashes_text || op == command::HASH || op == command::HASH_LENGTHS)),
      .block(op == command::HASH_LENGTHS ? lengths : hashed_text),
      .ready(hash_ready),
      .digest
  );

  wire [35:0] used_bytes = 36'd16 - {32'b0, unused_bytes};
  always_ff @(posedge clk) begin
    if (done) begin
      if (new_digest) {aad_bytes, text_bytes, tag_mask} <= '0;
      if (hashes_text) text_bytes <= text_bytes + used_bytes;
      if (op == command::HASH) aad_bytes <= aad_bytes + used_bytes;
      if (op == command::GCM_MASK) tag_mask <= value;
    end
  end
endmodule
