// A queue whose oldest entry is always on show. Never push when `full` or pop when `empty`.
module fifo #(
    parameter int WIDTH = 1,
    parameter int DEPTH = 2
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             push,
    input  logic [WIDTH-1:0] newest,
    input  logic             pop,
    output logic [WIDTH-1:0] oldest,
    output logic             empty,
    output logic             full
);
  localparam int BITS = $clog2(DEPTH), LAST = DEPTH - 1;

  logic [WIDTH-1:0] entries[0:LAST];
  logic [BITS-1:0] head, tail;
  logic growing;  // tells full from empty

  assign oldest = entries[head];
  assign empty  = head == tail && !growing;
  assign full   = head == tail && growing;

  always_ff @(posedge clk) begin
    if (push) entries[tail] <= newest;
    if (push) tail <= tail == LAST[BITS-1:0] ? '0 : tail + 1'b1;
    if (pop) head <= head == LAST[BITS-1:0] ? '0 : head + 1'b1;
    if (push != pop) growing <= push;
    if (reset) {head, tail, growing} <= '0;
  end
endmodule
