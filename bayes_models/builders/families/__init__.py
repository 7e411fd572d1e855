"""The builder of each regression family."""
