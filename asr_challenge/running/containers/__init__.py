"""Docker, for `run --docker`, `image` and `doctor`.

errors.py       what to tell the user when the engine fails
engine.py       the calls to the engine
image.py        building the workers' image
mounts.py       sharing folders with a container's root, and taking back what it wrote
worker.py       starting the two programs as Codabench's compute worker does
"""
