"""Puts into words what the small submission could and could not do. An attempt that it never reached gets no line."""

from asr_ingestion.interface import NEEDS_A_BROKER, WITHOUT_BROKER

from ..competition import Options
from .findings import Findings
from .image import REBUILD
from .inside import model
from .small_run import Ingested

_NEWER_KERNEL = "Use Linux 5.19 or later with Landlock on, as in Debian 12, Ubuntu 24.04 or RHEL 9.6."


def report(run: Ingested, options: Options, findings: Findings) -> None:
    _kernel(run, findings)
    _compiler(run, findings)
    _apt(run, findings)
    _torch(run, options, findings)
    if options.on_gpus:
        _gpus(run, findings)
    else:
        _absence_of_gpus(run, findings)
    _failure(run, findings)


def _failure(run: Ingested, findings: Findings) -> None:
    """The record's message is meant for a participant, so only its first sentence is shown."""
    if not (failure := run.record.get("failure")):
        return
    cause = failure["message"].partition(". ")[0].rstrip(".")
    if run.record["status"] == "organizer_error" and failure["stage"] == "pass2":
        findings.problem("Run", f"{cause}. Stop all other work on this machine, and try again.")
    else:
        last_line = failure["detail"].strip().rpartition("\n")[2]
        findings.problem("Run", f"A small submission failed at the stage {failure['stage']}. {cause}. {last_line}")


def _kernel(run: Ingested, findings: Findings) -> None:
    if "confined" not in run.record:
        return
    system = run.record["machine"]["system"]
    hidden = run.attempts.get(model.see_no_data.__name__)
    if not run.record["confined"]:
        findings.problem(
            "Kernel",
            f"Submissions cannot be confined in a container on {system}, so private data is refused. {_NEWER_KERNEL} "
            "If you have that, add landlock to the boot option lsm=, and use Docker 23 or later with its own runtime "
            "and seccomp profile.",
        )
    elif hidden and not hidden.worked:
        findings.problem("Kernel", f"{system} does not keep a model from the data: {hidden.detail}. {_NEWER_KERNEL}")
    else:
        findings.ok("Kernel", f"{system} confines submissions.")
    for notice in run.record["notices"]:
        if notice["message"] == WITHOUT_BROKER:
            findings.problem("Kernel", f"Private data is refused. {NEEDS_A_BROKER}")
        else:
            findings.note("Run", notice["message"])


def _compiler(run: Ingested, findings: Findings) -> None:
    if not (attempt := run.attempts.get(model.compile_an_extension.__name__)):
        return
    if attempt.worked:
        findings.ok("Image", "A submission can compile C and C++.")
    else:
        findings.problem("Image", f"A submission cannot compile C and C++ ({attempt.detail}). {REBUILD}")


def _apt(run: Ingested, findings: Findings) -> None:
    if not (attempt := run.attempts.get(model.install_with_apt.__name__)):
        return
    if attempt.worked:
        findings.ok("Image", "A submission can install packages with apt.")
    elif run.attempts[model.rename_across_folders.__name__].worked:
        findings.problem("Image", f"A submission cannot install packages with apt ({attempt.detail}). {REBUILD}")
    else:
        findings.note(
            "Kernel",
            "A submission that uses apt will fail here until the kernel is newer. "
            "On Ubuntu 22.04, install linux-generic-hwe-22.04.",
        )


def _torch(run: Ingested, options: Options, findings: Findings) -> None:
    if not (attempt := run.attempts.get(model.import_torch.__name__)):
        return
    version = attempt.detail.partition("+")[0]
    rebase = f"build the image with `asr-challenge image --base` and a PyTorch {options.torch} base"
    if not attempt.worked:
        findings.problem("Image", f"A submission cannot import torch ({attempt.detail}). To add it, {rebase}.")
    elif version == options.torch:
        findings.ok("Image", f"It has torch {attempt.detail}, as the competition file says.")
    else:
        findings.problem(
            "Image",
            f"It has torch {version}, and participants' own runs install {options.torch}. "
            f'Set `torch: "{version}"` in the competition file, or {rebase}.',
        )


def _gpus(run: Ingested, findings: Findings) -> None:
    if attempt := run.attempts.get(model.compute_on_gpus.__name__):
        if attempt.worked:
            findings.ok("GPU", f"A model computed with torch on {attempt.detail}.")
        else:
            findings.problem("GPU", f"torch cannot compute on the GPU ({attempt.detail}). {_advice(attempt.detail)}")


def _absence_of_gpus(run: Ingested, findings: Findings) -> None:
    if attempt := run.attempts.get(model.see_no_gpu.__name__):
        if attempt.worked:
            findings.ok("GPU", "The model sees no GPU, as this competition requires.")
        else:
            findings.problem(
                "GPU",
                f"This competition runs on CPUs, but the model has a GPU: {attempt.detail}. "
                "Remove USE_GPU from the worker's .env file, and do not make nvidia Docker's default runtime.",
            )


def _advice(error: str) -> str:
    if "no kernel image" in error:
        return (
            "This torch was not built for it. A Blackwell GPU needs torch 2.7 or later for CUDA 12.8 or later: "
            "give `asr-challenge image --base` such a base, and set `torch` in the competition file."
        )
    if "driver" in error.lower():
        return "Update the NVIDIA driver, or give `asr-challenge image --base` a base for an older CUDA."
    return "Check that nvidia-smi works, and that the image's base is one of PyTorch's CUDA images."
