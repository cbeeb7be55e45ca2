"""The papers' experiments: a module for each study, and what they share."""
