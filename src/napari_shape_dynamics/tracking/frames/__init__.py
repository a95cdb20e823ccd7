"""The frame level: what all objects of a frame share. Its shift, its lighting and its candidate objects."""
