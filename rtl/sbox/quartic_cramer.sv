// b = 1/a in GF(4)[x] / (x^4 + x^3 + x^2 + 2), and 0 for 0.
//
// a b = 1 is four linear equations in b's coefficients, and by Cramer's rule each coefficient is a
// cofactor over the determinant. The four cofactors are cubics that share two quadratics:
//
//     cofactor[i] = p u[i] + q v[i]        determinant = p^2 + p q + 2 q^2
//
// so p and q are divided in place of the cofactors. docs/rtl.md gives the system.
module quartic_cramer (
    input  logic [7:0] a,
    output logic [7:0] b
);
  wire [1:0] a0 = a[1:0], a1 = a[3:2], a2 = a[5:4], a3 = a[7:6];

  wire [1:0] u0 = a0 ^ a2 ^ gf4::times2(a1 ^ a3);
  wire [1:0] u3 = a3 ^ gf4::times2(a1 ^ a2);
  wire [1:0] v1 = u0 ^ a1 ^ a3 ^ gf4::times3(a2);
  wire [1:0] v0 = v1 ^ a3;
  wire [1:0] v2 = a0 ^ (a1 ^ a3 ^ gf4::times3(a2));
  wire [1:0] v3 = a3 ^ gf4::times2(a0 ^ a2);
  wire [7:0] u = {u3, a1, a2, u0}, v = {v3, v2, v1, v0};

  wire [1:0] shared = gf4::multiply(gf4::times2(a1), a2) ^ gf4::times3(gf4::square(a1 ^ a2));
  wire [1:0] p = shared ^ gf4::multiply(a0, u0);
  wire [1:0] q = shared ^ gf4::square(a1) ^ gf4::multiply(a0, a1 ^ a2) ^
      gf4::multiply(a3, gf4::times2(a1 ^ a3) ^ (a1 ^ a2));

  wire [1:0] determinant = gf4::multiply(p, p ^ q) ^ gf4::times2(gf4::square(q));
  wire [1:0] reciprocal = gf4::square(determinant);
  wire [1:0] p_divided = gf4::multiply(p, reciprocal), q_divided = gf4::multiply(q, reciprocal);

  for (genvar i = 0; i < 8; i += 2) begin : coefficient
    assign b[i+:2] = gf4::multiply(p_divided, u[i+:2]) ^ gf4::multiply(q_divided, v[i+:2]);
  end
endmodule
