"""The tests run on two workers. A worker's tests share one virtual machine, and so one of pytest's processes."""

import os
import shutil

import pytest

from . import disks, images, machine

_CONFIGURATIONS = [
    pytest.param(each, id=f"linux-{each.linux}", marks=pytest.mark.xdist_group(each.linux)) for each in disks.WORKERS
]


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(linux): to save time, it runs on one kernel unless ALL_EXAMPLES is set")


def pytest_collection_modifyitems(items):
    if os.environ.get("ALL_EXAMPLES"):
        return
    items[:] = [
        item
        for item in items
        if all(mark.args[0] == item.callspec.params["configuration"].linux for mark in item.iter_markers("only_on"))
    ]


@pytest.fixture(scope="session", params=_CONFIGURATIONS)
def configuration(request):
    return request.param


@pytest.fixture(scope="session")
def guest(configuration, tmp_path_factory):
    missing = [program for program in disks.PROGRAMS if not shutil.which(program)]
    if missing or os.geteuid():
        pytest.fail(f"These tests need root and the programs in tests/workers/README.md. Not found: {missing}")
    console = tmp_path_factory.mktemp("machine") / "console.log"
    with machine.boot(images.disk_with_image(configuration), console) as booted:
        assert booted.run("uname -r").text.startswith(f"{configuration.linux}.")
        yield booted
