"""Talking to Snowflake: the text of statements, logins, and reading what is there."""
