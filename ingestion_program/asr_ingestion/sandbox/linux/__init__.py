"""Linux's interfaces for confinement. Nothing here decides what a submission may do."""
