// What the core can be told to do. docs/rtl.md gives the sequences, and sim/simulator.h the same
// numbers. Every context has a key and a chaining value; there is one hash for the whole core.
package command;
  localparam logic [4:0] SET_IV = 5'd0;  // chain = data
  localparam logic [4:0] ECB_ENCRYPT = 5'd1;
  localparam logic [4:0] ECB_DECRYPT = 5'd2;
  localparam logic [4:0] CBC_ENCRYPT = 5'd3;
  localparam logic [4:0] CBC_DECRYPT = 5'd4;
  localparam logic [4:0] CTR = 5'd5;
  localparam logic [4:0] GCM_START = 5'd6;  // a new hash, with H = E(0)
  localparam logic [4:0] GCM_NONCE = 5'd7;  // chain = the counter for a 12-byte IV
  localparam logic [4:0] GCM_IV = 5'd8;  // hashes a piece of any other IV
  localparam logic [4:0] GCM_IV_END = 5'd9;  // chain = digest, and the hash starts again
  localparam logic [4:0] GCM_MASK = 5'd10;  // the next block of key stream will mask the digest
  localparam logic [4:0] GCM_ENCRYPT = 5'd11;
  localparam logic [4:0] GCM_DECRYPT = 5'd12;
  localparam logic [4:0] HASH = 5'd13;  // a piece of additional data
  localparam logic [4:0] HASH_LENGTHS = 5'd14;  // hashes the bit counts, which the core keeps
  localparam logic [4:0] HASH_READ = 5'd15;  // answers with the masked digest
  localparam logic [4:0] HASH_KEY = 5'd16;  // a new hash, with H = data
  localparam logic [4:0] HASH_SET = 5'd17;  // digest = data

  function automatic logic is_gcm_text(input logic [4:0] op);
    is_gcm_text = op == command::GCM_ENCRYPT || op == command::GCM_DECRYPT;
  endfunction

  function automatic logic is_text(input logic [4:0] op);
    is_text = op >= command::ECB_ENCRYPT && op <= command::CTR || command::is_gcm_text(op);
  endfunction

  function automatic logic uses_cipher(input logic [4:0] op);
    uses_cipher = command::is_text(op) || op == command::GCM_START || op == command::GCM_MASK;
  endfunction

  // Its context's chaining value is not known until it has retired.
  function automatic logic chains_late(input logic [4:0] op);
    chains_late = op == command::CBC_ENCRYPT || op == command::GCM_IV_END;
  endfunction
endpackage
