#!/bin/bash
set -euo pipefail
# The workers' image has torch. A local environment may not.
python3 -c 'import torch' 2>/dev/null || pip install torch==2.13.0
