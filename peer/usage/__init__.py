"""Usage history: reading it from phones, desktops and trackers, naming apps, and storing it."""
