"""Builds the image in a worker's virtual machine, and keeps the disk that then holds it."""

import subprocess

from asr_challenge import assets, competition

from . import disks, machine

IMAGE = competition.load("track2").image
BUILD = "asr-challenge image --base stand-in"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def disk_with_image(worker):
    prepared = disks.prepare(worker)
    sources = [assets.ROOT / "Dockerfile", *sorted((assets.ROOT / "docker").iterdir())]
    path = f"/opt/conda/bin:{_PATH}" if worker.has_conda else _PATH

    def make(folder):
        subprocess.run(["cp", "--sparse=always", *prepared.iterdir(), folder], check=True)
        with machine.boot(folder, folder / "console.log", keep_changes=True) as guest:
            guest.run(f"docker import --change 'ENV PATH={path}' /base.tar stand-in")
            (folder / "build.log").write_text(guest.run_as_user(BUILD).text)

    inputs = [prepared.name, IMAGE, *(source.read_text() for source in sources)]
    return disks.cached(f"linux-{worker.linux}-with-image", inputs, make)
