"""The reference of each regression family."""
