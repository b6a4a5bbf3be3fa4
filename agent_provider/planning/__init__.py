"""Decisions: what to change, whether we may, and what to test. Pure functions over plain values."""
