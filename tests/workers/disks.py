"""Prepares each worker's disk from Debian's packages, conda-forge's Python and wheels, and keeps it in the cache.

A disk holds:
    /               Debian 13 with Docker, and the packages that asr-challenge needs
    /base.tar       a stand-in for a PyTorch image, since the machine can reach no registry
    /srv/debian     a signed apt repository, with what the Dockerfile and the examples install
    /srv/wheels     the same for pip
"""

import hashlib
import io
import lzma
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from asr_challenge import assets, competition

from .machine import CHECKOUT, GATEWAY

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "asr-challenge-test-workers")
PROGRAMS = ("qemu-system-x86_64", "mmdebstrap", "mke2fs", "apt-ftparchive", "gpg", "depmod", "micromamba", "bwrap")

_TORCH = competition.load("track2").options.torch
_GUEST_SUITE, _GUEST_PYTHON = "trixie", "3.13"
_GUEST_PACKAGES = "apparmor busybox-static docker-cli docker.io iproute2 kmod python3-venv tini".split()
_FOR_THE_DOCKERFILE = ["build-essential", "ca-certificates", "git"]
_DEBS_FOR_THE_EXAMPLES = ["hello", "tcpdump"]
_WHEELS_FOR_THE_EXAMPLES = ["numpy==2.3.5", "pip", "setuptools", "wheel"]
# No test needs these. In the emulator, each megabyte slows the image's import, and each file slows every run.
_LEFT_OUT_OF_THE_BASE = (
    *("*/share/man/*", "*/share/terminfo/*", "*/share/zoneinfo/*", "*/share/bash-completion/*", "*/gconv/*"),
    *("lto1", "*-lto-dump-*", "*-ld.gold", "*-dwp", "lib*san.so*", "lib*san.a", "libc.a", "libm-*.a", "libstdc++.a"),
    *("libpython*.a", "./opt/conda/lib/libpython*", "./opt/conda/lib/tcl*", "./opt/conda/lib/tk*", "idlelib"),
    *("*.opt-[12].pyc", "*/perl/*/CORE", "*/share/perl/*/unicore", "*/share/perl/*/Unicode", "*.pod"),
)


@dataclass(frozen=True)
class Worker:
    """The kernel and the base image both come from Debian's release `suite`."""

    linux: str
    suite: str
    python: str
    gcc: str
    has_conda: bool  # As PyTorch's images do up to torch 2.9. Later ones have the distribution's Python.


WORKERS = (
    Worker("6.1", "bookworm", python="3.11", gcc="12", has_conda=True),
    Worker("6.12", "trixie", python="3.13", gcc="14", has_conda=False),
)


def cached(name, inputs, make):
    """A folder that `make` fills. It is made again when one of the inputs, which are texts, changes."""
    folder = CACHE / f"{name}@{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not folder.exists():
            for outdated in CACHE.glob(f"{name}@*"):
                shutil.rmtree(outdated)
            with TemporaryDirectory(dir=CACHE) as unfinished:
                Path(unfinished, "made").mkdir()
                make(Path(unfinished, "made"))
                Path(unfinished, "made").rename(folder)
    return folder


def prepare(worker):
    """A folder with the files `kernel`, `initrd` and `disk`."""
    sources = [Path(__file__), *(HERE / "guest" / name for name in ("init.sh", "initrd.sh", "agent.py"))]
    sources += [assets.ROOT / "docker/requirements.txt"]
    inputs = [_TORCH, _dependencies(), *(path.read_text() for path in sources)]

    def make(folder):
        with TemporaryDirectory(dir=folder) as temporary:
            root = Path(temporary, "root")
            _make_base_and_packages(worker, root, Path(temporary))
            _run("cp", "--archive", f"{cached('guest', inputs, _make_guest)}/root/.", root)
            _install_kernel(next(Path(temporary).glob("linux-image-*.deb")), root, folder / "kernel")
            _run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal,^metadata_csum", "-d", root, folder / "disk", "16G")

    return cached(f"linux-{worker.linux}", inputs, make)


def _run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert not done.returncode, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def _inside(root, script):
    path = "/opt/conda/bin:/usr/local/bin:/usr/sbin:/usr/bin"
    return _run(shutil.which("chroot"), root, "sh", "-ec", script, env={"PATH": path})


def _write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")
    path.chmod(mode)


def _dependencies():
    return tomllib.loads((assets.ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def _bootstrap(suite, root, packages, *options):
    small = [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "locale")]
    include = f"--include={','.join(packages)}"
    # In a mount namespace, so that an interrupted run leaves no /dev or /sys mounted in a folder that is then deleted.
    mmdebstrap = ("unshare", "--mount", "mmdebstrap", "--variant=minbase", "--dpkgopt=force-unsafe-io")
    _run(*mmdebstrap, *small, include, *options, suite, root)


def _download_wheels(python, folder, *requirements):
    platforms = [f"--platform=manylinux{glibc}_x86_64" for glibc in ("2014", "_2_17", "_2_24", "_2_27", "_2_28")]
    options = ["--only-binary=:all:", f"--python-version={python}", *platforms, f"--dest={folder}"]
    _run(sys.executable, "-m", "pip", "download", *options, *requirements)


def _make_guest(folder):
    root = folder / "root"
    _bootstrap(_GUEST_SUITE, root, _GUEST_PACKAGES)
    _download_wheels(_GUEST_PYTHON, root / "tmp/wheels", *_dependencies())
    _inside(root, "python3 -m venv /opt/tool; /opt/tool/bin/pip install --no-index /tmp/wheels/*; rm -r /tmp/wheels")
    _inside(root, "useradd --create-home --groups docker organizer")
    import_path = [CHECKOUT, f"{CHECKOUT}/ingestion_program", f"{CHECKOUT}/scoring_program"]
    _write(root / f"opt/tool/lib/python{_GUEST_PYTHON}/site-packages/checkout.pth", "\n".join(import_path))
    _write(root / "usr/local/bin/asr-challenge", '#!/bin/sh\nexec /opt/tool/bin/python -m asr_challenge "$@"', 0o755)
    _write(root / "etc/hosts", "127.0.0.1 localhost worker")
    _write(root / "etc/resolv.conf", "")
    _write(root / "init.sh", (HERE / "guest/init.sh").read_text(), 0o755)
    shutil.copy(HERE / "guest/agent.py", root)


def _make_base_and_packages(worker, root, temporary):
    """Also leaves the kernel's package in `temporary`."""
    base, debs, wheels = temporary / "base", root / "srv/debian", root / "srv/wheels"
    debs.mkdir(parents=True)
    for package in _bootstrap_base(worker, base, temporary / "downloads"):
        if package.name.startswith("linux-image-"):
            shutil.move(package, temporary)
        else:
            _recompress(package, debs)
    _sign_repository(debs, base / "etc/apt/trusted.gpg.d/gateway.asc")
    _download_wheels(worker.python, wheels, "--requirement", assets.ROOT / "docker/requirements.txt")
    _download_wheels(worker.python, wheels, *_WHEELS_FOR_THE_EXAMPLES)
    for wheel in wheels.glob("numpy-*.whl"):
        _remove_tests_and_stubs(wheel)
    _install_python_and_torch(worker, base, wheels)

    _write(base / "etc/apt/sources.list", f"deb http://{GATEWAY}/debian ./")
    _write(base / "etc/pip.conf", f"[global]\nno-index=1\nfind-links=http://{GATEWAY}/wheels/\ntrusted-host={GATEWAY}")
    # Ubuntu's image has these two: it starts no services, and keeps no packages.
    _write(base / "usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101", 0o755)
    _write(base / "etc/apt/apt.conf.d/docker-clean", 'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };')
    # cheat_copies_files_up aims at these.
    _write(base / "opt/conda/share/file", "part of the image")
    (base / "opt/conda/share/folder").mkdir()
    unused = [f"--exclude={pattern}" for pattern in _LEFT_OUT_OF_THE_BASE]
    _run("tar", "--create", "--numeric-owner", *unused, f"--file={root}/base.tar", f"--directory={base}", ".")


def _bootstrap_base(worker, base, downloads):
    """Returns the packages that it downloaded and did not install: the kernel, and those for the repository."""
    # These two would take the emulator minutes to unpack. They give no `cc`, `c++`, `make` or `git`, so the Dockerfile
    # must still install those.
    installed = ["ca-certificates", f"g++-{worker.gcc}", "perl"]
    offered = _FOR_THE_DOCKERFILE + _DEBS_FOR_THE_EXAMPLES
    if not worker.has_conda:
        installed += ["python-is-python3", "python3", "python3-dev", "python3-pip"]
        offered += ["python3-venv"]
    download = f"""
        apt-get clean
        apt-get install --yes --download-only --no-install-recommends {" ".join(offered)}
        mkdir /downloads; cd /downloads; mv /var/cache/apt/archives/*.deb .
        apt-get download $(apt-cache depends linux-image-cloud-amd64 | grep -o "linux-image-[0-9].*")
    """
    _bootstrap(worker.suite, base, installed, f"--customize-hook=chroot \"$1\" env -u APT_CONFIG sh -ec '{download}'")
    return list((base / "downloads").rename(downloads).iterdir())


def _recompress(package, folder):
    """With zstd, as Ubuntu's packages are. Debian's xz is slow to unpack in the emulator."""
    unpacked = package.with_suffix(".unpacked")
    _run("dpkg-deb", "--raw-extract", package, unpacked)
    _run("dpkg-deb", "--build", "-Zzstd", "-z1", unpacked, folder)


def _remove_tests_and_stubs(wheel):
    """They are most of numpy's files, and pip would take the emulator most of a minute to compile the tests."""
    with zipfile.ZipFile(io.BytesIO(wheel.read_bytes())) as whole, zipfile.ZipFile(wheel, "w") as smaller:
        for member in whole.infolist():
            if "/tests/" not in member.filename and not member.filename.endswith(".pyi"):
                smaller.writestr(member, whole.read(member), compress_type=zipfile.ZIP_STORED)


def _install_python_and_torch(worker, base, wheels):
    """numpy is real. torch is only a version number, which is all that `doctor` asks of it on a CPU."""
    if worker.has_conda:
        create = ["micromamba", "create", "--yes", "--always-copy", "--channel=conda-forge", "--override-channels"]
        _run(*create, f"--prefix={base}/opt/conda", "--relocate-prefix=/opt/conda", f"python={worker.python}", "pip")
        _inside(base, "python3 -m compileall -q -x '/tests?/' /opt/conda/lib")
        _inside(base, f"strip /opt/conda/bin/python{worker.python}")
    else:
        # The Dockerfile installs pip's own copy of what apt has installed.
        _download_wheels(worker.python, wheels, "--no-deps", *_inside(base, "pip list --format=freeze").split())
    shutil.copytree(wheels, base / "tmp/wheels")
    _inside(base, "pip install --break-system-packages --no-index --find-links /tmp/wheels numpy; rm -r /tmp/wheels")
    packages = _inside(base, "python3 -c 'import site; print(site.getsitepackages()[0])'").strip()
    _write(Path(f"{base}{packages}/torch.py"), f"__version__ = {_TORCH!r}")


def _sign_repository(debs, public_key):
    """Signed, so that apt starts the same helper programs as it does for a real mirror."""
    for index in "Packages", "Release":
        listing = _run("apt-ftparchive", "--no-md5", "--no-sha1", "--no-sha512", index.lower(), ".", cwd=debs)
        (debs / index).write_text(listing)
    with TemporaryDirectory() as home:
        gpg = ["gpg", f"--homedir={home}", "--batch", "--passphrase="]
        _run(*gpg, "--quick-generate-key", "Test repository", "ed25519", "sign", "never")
        _run(*gpg, f"--output={debs}/InRelease", "--clearsign", debs / "Release")
        _write(public_key, _run(*gpg, "--armor", "--export"))


def _install_kernel(package, root, kernel):
    unpacked = package.with_name("kernel")
    _run("dpkg-deb", "--extract", package, unpacked)
    shutil.copy(next(unpacked.glob("boot/vmlinuz-*")), kernel)
    modules = next(unpacked.glob("**/lib/modules/*"))
    shutil.copytree(modules, root / "usr/lib/modules" / modules.name, symlinks=True)
    _run("depmod", "--basedir", root, modules.name)
    _make_initrd(root, modules.name, kernel.with_name("initrd"))


def _make_initrd(root, version, initrd):
    """It loads the driver of the virtio disk. The kernels have NVMe's built in, but an emulated NVMe disk can fail."""
    folder = root / "tmp/initrd"
    (folder / "dev").mkdir(parents=True)
    shutil.copy(root / "usr/bin/busybox", folder)
    listed = _inside(root, f"modprobe --set-version {version} --show-depends --all virtio_pci virtio_blk")
    modules = dict.fromkeys(line.split()[1] for line in listed.splitlines() if line.startswith("insmod"))
    for number, module in enumerate(modules):
        data = (root / module.lstrip("/")).read_bytes()
        (folder / f"{number}.ko").write_bytes(lzma.decompress(data) if module.endswith(".xz") else data)
    _write(folder / "init", (HERE / "guest/initrd.sh").read_text(), 0o755)
    _inside(root, "cd /tmp/initrd; find . | busybox cpio -o -H newc > /tmp/initrd.cpio; rm -r /tmp/initrd")
    shutil.move(root / "tmp/initrd.cpio", initrd)
