"""A module for each command, named for it, which holds it as `command`."""
