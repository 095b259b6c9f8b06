"""What a member stores of a group, and how it founds, enters and keeps one."""
