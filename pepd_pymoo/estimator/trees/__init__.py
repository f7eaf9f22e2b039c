"""Distillation of an ensemble of scikit-learn trees into a few of its own trees."""
