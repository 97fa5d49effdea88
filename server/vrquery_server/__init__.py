"""The vrquery service."""
