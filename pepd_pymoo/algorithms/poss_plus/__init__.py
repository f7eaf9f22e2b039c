"""POSSPlus: its walks, and the streams that run them side by side."""
