"""What most commands load or compile when they first need it. The process that forked.py forks does so once for all."""

import gc
from contextlib import suppress
from importlib import import_module

from asr_challenge import compare
from asr_challenge.ranking.ranking_report import TEMPLATES as RESULTS_TEMPLATES
from asr_scoring.report import pages

OURS = ("cli", "running.check", "running.replay", "codabench.publishing.command")
OTHERS = ("asr_scoring.text.normalizers", "numpy.fft", "numpy.ma", "numpy.random")

for module in *(f"asr_challenge.{name}" for name in OURS), *OTHERS:
    import_module(module)
with suppress(ModuleNotFoundError):  # Not every version of typer has it.
    import_module("typer._adapters")

for folders in [pages.TEMPLATES], [RESULTS_TEMPLATES], [compare.TEMPLATES, RESULTS_TEMPLATES]:
    environment = pages._environment(*folders)
    for template in environment.list_templates(["html"]):
        environment.get_template(template)

gc.freeze()  # Or each fork's first collection would copy all these objects.
