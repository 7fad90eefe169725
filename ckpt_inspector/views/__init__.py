"""What only a screen or a page needs, and can be tested without one."""
