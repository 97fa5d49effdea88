"""The catalog's stored format. The only code that speaks SQL."""
