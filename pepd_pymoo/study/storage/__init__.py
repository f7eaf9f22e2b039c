"""Writing a study's folder."""
