// `y` is what `x` was CYCLES ago, which may be 0.
module delay_line #(
    parameter int WIDTH  = 1,
    parameter int CYCLES = 1
) (
    /* verilator lint_off UNUSEDSIGNAL */  // when CYCLES is 0
    input  logic             clk,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [WIDTH-1:0] x,
    output logic [WIDTH-1:0] y
);
  if (CYCLES == 0) begin : direct
    assign y = x;
  end else begin : delayed
    logic [WIDTH*CYCLES-1:0] stages;
    always_ff @(posedge clk) begin
      stages[0+:WIDTH] <= x;
      for (int i = 1; i < CYCLES; i++) stages[WIDTH*i+:WIDTH] <= stages[WIDTH*(i-1)+:WIDTH];
    end
    assign y = stages[WIDTH*(CYCLES-1)+:WIDTH];
  end
endmodule
