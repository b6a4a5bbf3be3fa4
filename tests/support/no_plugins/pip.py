"""Pulumi runs `pip list` before every command, to look for plugins. There are none, and the real pip is slow."""

print("[]")
