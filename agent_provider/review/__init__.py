"""What a change to the files does to each stack, for a pull request comment."""
