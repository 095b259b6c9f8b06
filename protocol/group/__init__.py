"""A group as its log tells it: entries, their rules, forks, keepers and invites."""
