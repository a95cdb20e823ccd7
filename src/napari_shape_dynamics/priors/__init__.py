"""Which shapes are likely, and which come next."""
