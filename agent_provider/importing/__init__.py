"""Agents that already exist, in an account or in scripts, written out as agent files."""
