"""Where a computer records its apps, and how each record is fetched."""
