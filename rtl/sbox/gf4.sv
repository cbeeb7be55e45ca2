// GF(4), whose elements 0, 1, 2 and 3 are the polynomials 0, 1, w and w + 1 = w^2.
package gf4;
  // Karatsuba's three terms. Each is complemented, which is cheaper and cancels in the sums.
  function automatic logic [1:0] multiply(input logic [1:0] a, input logic [1:0] b);
    logic low;
    low = ~(a[0] & b[0]);
    multiply = {low ^ ~((a[1] ^ a[0]) & (b[1] ^ b[0])), low ^ ~(a[1] & b[1])};
  endfunction

  // Also the reciprocal, since a^3 = 1.
  function automatic logic [1:0] square(input logic [1:0] a);
    square = {a[1], a[1] ^ a[0]};
  endfunction

  function automatic logic [1:0] times2(input logic [1:0] a);
    times2 = {a[1] ^ a[0], a[1]};
  endfunction

  function automatic logic [1:0] times3(input logic [1:0] a);
    times3 = {a[0], a[1] ^ a[0]};
  endfunction
endpackage
