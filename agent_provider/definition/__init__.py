"""What a team wants an agent to be, as plain values. No files, no network and no Pulumi."""
