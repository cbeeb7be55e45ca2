// A row of S-boxes of one kind: "table", "gf22_4" or "tower".
module sub_bytes #(
    parameter logic [47:0] SBOX  = "tower",
    parameter int          BYTES = 4
) (
    input  logic               inverse,
    input  logic [8*BYTES-1:0] x,
    output logic [8*BYTES-1:0] y
);
  for (genvar i = 0; i < 8 * BYTES; i += 8) begin : lane
    if (SBOX == "table") begin : kind
      sbox_table sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else if (SBOX == "gf22_4") begin : kind
      sbox_gf22_4 sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else if (SBOX == "tower") begin : kind
      sbox_tower sbox (.inverse, .x(x[i+:8]), .y(y[i+:8]));
    end else begin : kind
      $error("SBOX must be table, gf22_4 or tower");
    end
  end
endmodule
