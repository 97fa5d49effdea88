"""Users' files to samples, and results to files."""
