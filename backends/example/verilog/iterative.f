// The sources of the example core. Its adapter is iterative.cpp.
iterative.sv
sbox.sv
