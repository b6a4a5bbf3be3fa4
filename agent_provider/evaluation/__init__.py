"""Asking an agent its cases and judging the answers. The gate, the probe and the commands all come here."""
