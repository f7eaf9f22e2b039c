"""What runs a search as a pymoo algorithm: checks, starts, limits and output."""
