"""Reads what users pass in any layer: labels, names, weights, and rows that pandas has labelled."""
