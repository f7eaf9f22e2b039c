"""Takes scikit-learn's ensembles and their wrappers apart, and puts them together again."""
