"""The Python part of cipherbed: reports, comparisons, tuning and the papers' studies."""
