"""From a user's table to a network's inputs: input, parsing, then transforms."""
