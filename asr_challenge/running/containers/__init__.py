"""Docker, for `run --docker`, `image` and `doctor`."""
