"""The stored formats of models and results, and safe writing."""
