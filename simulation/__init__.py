"""Many members on one machine, for research."""
