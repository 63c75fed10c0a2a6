"""Rivals of the matrix-space models, behind one fit and predict interface."""
