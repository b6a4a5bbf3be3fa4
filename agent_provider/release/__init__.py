"""Carrying a plan out: trying a spec, writing it, reading it back and asking the agent its questions."""
