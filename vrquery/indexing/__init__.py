"""From users' files to a stored dataset."""
