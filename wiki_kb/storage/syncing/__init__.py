"""Syncing with a git remote: the hand edits, the network, the merge, and the checks before a push."""
