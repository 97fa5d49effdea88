"""Survival statistics, VR-Claw, RAPID and their validation."""
