# One image for both programs. Submissions get the base's Python, torch and CUDA, and git.
ARG BASE_IMAGE=pytorch/pytorch:2.5.0-cuda12.4-cudnn9-runtime
FROM ${BASE_IMAGE}

# Distributions withdraw old builds, so pinning these would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/*

# The scoring program's packages are off PATH, so a submission neither sees nor replaces them.
COPY docker/requirements.txt /usr/local/share/asr-challenge/requirements.txt
RUN python3 -m venv /opt/asr-challenge \
    && /opt/asr-challenge/bin/pip install --no-cache-dir --requirement /usr/local/share/asr-challenge/requirements.txt \
    && /opt/asr-challenge/bin/pip check

COPY docker/entrypoint.sh /usr/local/share/asr-challenge/entrypoint.sh
ENTRYPOINT ["/bin/sh", "/usr/local/share/asr-challenge/entrypoint.sh"]
CMD ["python3"]
