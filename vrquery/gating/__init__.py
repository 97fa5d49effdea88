"""Convex gates and their export."""
