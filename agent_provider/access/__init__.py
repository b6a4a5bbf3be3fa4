"""Who may use each agent, what each agent reaches, and what a role lacks. Only reading.py sends statements."""
