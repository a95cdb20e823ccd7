"""The track level: who is who, over all objects and many frames."""
