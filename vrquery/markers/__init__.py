"""Channel names and label names to marker identities."""
