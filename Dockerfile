# One image for both programs. Submissions get the base's Python, torch and CUDA, a compiler, git and apt.
# PyTorch's images have conda's Python up to torch 2.9, and Ubuntu's from 2.10. Either kind can be the base.
ARG BASE_IMAGE=pytorch/pytorch:2.5.0-cuda12.4-cudnn9-runtime
FROM ${BASE_IMAGE}

# Nobody can answer a question during setup.sh. The container is thrown away, so pip may change the system's Python.
ENV DEBIAN_FRONTEND=noninteractive PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore

# A worker's root has no capabilities: it cannot become apt's own user, enter that user's folders or open a terminal.
# Distributions withdraw old builds, so pinning the packages would soon break the build.
# hadolint ignore=DL3008,SC2086
RUN printf '%s\n' \
        'APT::Sandbox::User "root";' \
        'APT::Get::Assume-Yes "true";' \
        'Dpkg::Use-Pty "false";' \
        'Dpkg::Options { "--force-confdef"; "--force-confold"; };' \
        > /etc/apt/apt.conf.d/90asr-challenge \
    && packages="build-essential ca-certificates git" \
    && if [ "$(python3 -c 'import sys; print(sys.base_prefix)')" = /usr ]; then \
        packages="$packages python-is-python3 python3-dev python3-pip python3-venv"; \
    fi \
    && apt-get update \
    && apt-get install --no-install-recommends $packages \
    && rm -rf /var/lib/apt/lists/* \
    && chown -R root /var/cache/apt /var/lib/apt

# pip cannot remove what apt installed, so `pip install --upgrade pip` would fail on Ubuntu's Python.
# Each such package gets a copy of the same version that pip owns, and that Python finds first.
# hadolint ignore=DL3013,SC2086
RUN from_apt="$(python3 -c 'from importlib.metadata import distribution, distributions; \
        found = map(distribution, {each.name for each in distributions()} & {"packaging", "pip", "setuptools", "wheel"}); \
        print(*(f"{each.name}=={each.version}" for each in found if str(each.locate_file("")).startswith("/usr/lib/")))')" \
    && if [ -n "$from_apt" ]; then python3 -m pip install --no-cache-dir --ignore-installed --no-deps $from_apt; fi

# The scoring program's packages are off PATH, so a submission neither sees nor replaces them.
COPY docker/requirements.txt /usr/local/share/asr-challenge/requirements.txt
RUN python3 -m venv --without-pip /opt/asr-challenge \
    && python3 -m pip --python /opt/asr-challenge install --no-cache-dir --no-deps \
        --requirement /usr/local/share/asr-challenge/requirements.txt \
    && python3 -m pip --python /opt/asr-challenge check

COPY docker/entrypoint.sh /usr/local/share/asr-challenge/entrypoint.sh
ENTRYPOINT ["/bin/sh", "/usr/local/share/asr-challenge/entrypoint.sh"]
CMD ["python3"]
