"""The competition's queue, and what its workers need."""

import os
from pathlib import Path
from shlex import quote

from asr_scoring.interface.messages import InputError

from ..api.connection import Connection
from ..api.replies import LiveCompetition, Queue
from ..bundle import Built
from .wanted import Wanted

_HEADER = "# Written by asr-challenge, for Codabench's compute worker. It holds the queue's password.\n"


def _queue_name(wanted: Wanted) -> str:
    return f"asr-{wanted.competition.name}"[:60]


def find_queue(connection: Connection, wanted: Wanted, live: LiveCompetition | None) -> Queue | None:
    """The one that the file names, or else the competition's present one, or else one that we made for it before.

    After Codabench 1.25, a co-organizer is told the present one's id, but cannot list it or see its password.
    """
    own, present = list(connection.each(Queue, "queues/")), live.queue if live else None
    if wanted.document.queue:
        if named := next((each for each in (*own, present) if each and each.vhost == str(wanted.document.queue)), None):
            return named
        raise InputError(
            f"The queue {wanted.document.queue} is not among yours on this server. Ask its owner to share it with you. "
            "Or remove `queue`, and the competition keeps the queue that it has or gets a new one."
        )
    if present:
        return next((each for each in own if each.id == present.id), present)
    return next((each for each in own if each.name == _queue_name(wanted)), None) if needs_a_queue(live) else None


def needs_a_queue(live: LiveCompetition | None) -> bool:
    """Only a draft that is seen to have none. A public competition's runs stay where they go now."""
    return not live or (not live.published and "queue" in live.model_fields_set and not live.queue)


def make_queue(connection: Connection, wanted: Wanted) -> Queue:
    return connection.parse(Queue, connection.post("queues/", {"name": _queue_name(wanted), "is_public": False}))


def write_settings(wanted: Wanted, queue: Queue) -> Path:
    """A file that is already there may have the organizer's additions, so only its BROKER_URL is kept current."""
    path = wanted.bundle.with_name(f"{wanted.competition.name}_worker.env")
    lines = [_HEADER, "HOST_DIRECTORY=/codabench\n", f"USE_GPU={str(wanted.competition.options.on_gpus).lower()}\n"]
    if os.path.lexists(path):
        lines = path.read_text(encoding="utf-8", errors="surrogateescape").splitlines(keepends=True)
        if lines[:1] != [_HEADER] or path.is_symlink():
            raise InputError(f"{path} was not written by asr-challenge. Move it, or choose another --out.")
    others = [line for line in lines[1:] if not line.startswith("BROKER_URL=")]
    with open(
        path,
        "w",
        encoding="utf-8",
        errors="surrogateescape",
        newline="",
        opener=lambda name, flags: os.open(name, flags, 0o600),
    ) as file:
        file.writelines([_HEADER, f"BROKER_URL={queue.broker_url}\n", *others])
    return path


def instructions(wanted: Wanted, built: Built, settings: Path | None) -> list[str]:
    """`settings` is our worker's folder, or the .env file of Codabench's."""
    if not settings:
        return ["Its queue stays as it is. That is not one of yours, so its owner has the workers' settings."]
    competition = f"--competition {quote(wanted.competition.argument)}"
    if built.plan:
        steps = [
            f"Copy the folder {settings} there. Keep it secret: it has the data, the key and your token.",
            f"Run `sudo sh {quote(settings.name)}/install.sh`, which checks the machine and starts the worker.",
        ]
    else:
        steps = [f"Copy {built.worker_data} into /codabench/data/, and keep it private."] if built.worker_data else []
        steps += [
            f"Start Codabench's compute worker with {settings} as its .env file. Keep that file secret.",
            f"Run `asr-challenge doctor {competition}{'' if built.worker_data else ' --public-data'}`.",
        ]
    return [
        f"Build the workers' image with `asr-challenge image {competition}`, and push {wanted.document.docker_image}.",
        "On each worker:",
        *(f"  {number}. {step}" for number, step in enumerate(steps, 1)),
    ]
