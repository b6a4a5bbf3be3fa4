"""Decisions: what to change, whether we may, and whether a reply passes. Pure functions over plain values."""
