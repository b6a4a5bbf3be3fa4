"""Carrying plans out: releasing an agent, undoing that, rolling back, refreshing and retiring."""
