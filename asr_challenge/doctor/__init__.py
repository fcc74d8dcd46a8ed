"""`asr-challenge doctor`: tries a new worker, and says what to change.

examination.py       the order of the checks, and going on when one fails
compute_worker.py    the settings of Codabench's worker, if it is running
image.py             whether the image is the one that this version builds
data_folder.py       the worker's private data
disk.py              free space
small_run.py         runs a small submission through both programs
abilities.py         what that submission found: the kernel, the compiler, apt, torch and the GPUs
findings.py          the lines that are printed
inside/              the code that runs in the containers
"""
