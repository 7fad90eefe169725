"""Types that every layer shares. Nothing here knows a format."""
