"""Text to typed queries and back."""
