"""The object level: one object in one window, from prediction to outline."""
