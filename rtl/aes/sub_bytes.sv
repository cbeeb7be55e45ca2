// A row of S-boxes of one kind: "shallow", "tower", "gf22_4" or "table". If the macro
// CIPHERBED_SBOX is defined, it names the module to use instead.
module sub_bytes #(
    parameter logic [55:0] SBOX  = "shallow",
    parameter int          BYTES = 4
) (
    input  logic               inverse,
    input  logic [8*BYTES-1:0] x,
    output logic [8*BYTES-1:0] y
);
  for (genvar i = 0; i < 8 * BYTES; i += 8) begin : lane
`ifdef CIPHERBED_SBOX
    `CIPHERBED_SBOX sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
`else
    if (SBOX == "table") begin : kind
      sbox_table sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else if (SBOX == "gf22_4") begin : kind
      sbox_gf22_4 sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else if (SBOX == "tower") begin : kind
      sbox_tower sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else if (SBOX == "shallow") begin : kind
      sbox_shallow sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else begin : kind
      $error("SBOX must be shallow, tower, gf22_4 or table");
    end
`endif
  end
endmodule
