"""What lets the hot loops run as machine code: compiling, calling by address, and threads."""
