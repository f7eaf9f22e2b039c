"""All the code that knows how scikit-learn's ensembles and their wrappers are built."""
