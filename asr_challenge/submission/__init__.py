"""A submission's files, and the zip that is made of them."""
