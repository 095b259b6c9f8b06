"""What lying members achieve, and what curious ones learn."""
