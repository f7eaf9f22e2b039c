"""All that knows scikit-learn's ensembles: how to open, ask, cut down, join and measure them."""
