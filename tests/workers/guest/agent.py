"""Runs the shell scripts that machine.py sends over a serial port. Each message is one line of JSON."""

import json
import os
import subprocess
import sys
from base64 import b64decode, b64encode

port = os.open(sys.argv[1], os.O_RDWR)
with open(port, "rb", closefd=False) as requests, open(port, "wb") as replies:
    replies.write(b'"ready"\n')
    replies.flush()
    while request := json.loads(requests.readline()):
        done = subprocess.run(["sh", "-ec", request["script"]], input=b64decode(request["stdin"]), capture_output=True)
        stdout, stderr = b64encode(done.stdout).decode(), b64encode(done.stderr).decode()
        replies.write(json.dumps({"status": done.returncode, "stdout": stdout, "stderr": stderr}).encode() + b"\n")
        replies.flush()
