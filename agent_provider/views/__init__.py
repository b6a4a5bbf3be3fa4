"""The semantic views that a project owns: testing them on scratch copies, releasing them and comparing them."""
