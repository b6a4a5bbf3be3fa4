"""`cortex-agents doctor`: checks of an account's set-up, and of what the provider assumes about Snowflake."""
