"""The tab for what is not a tensor."""
