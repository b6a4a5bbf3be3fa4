"""Agent files and stack settings in, definitions and located problems out. Every command loads through here."""
