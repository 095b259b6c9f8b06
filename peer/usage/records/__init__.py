"""The shapes in which usage is stored, and how two records of one device merge."""
