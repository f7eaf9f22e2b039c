"""Stored predictions: one wide table, or a file for each member."""
