"""An edit that was made in Snowflake, written into the agent's file with every other line left as it is."""
