# From the repository's root:
#   docker build -f deploy/Dockerfile -t stainqc .
#   docker build -f deploy/Dockerfile -t stainqc:gpu --build-arg DEVICE=gpu .

ARG DEVICE=cpu
# Any Debian image with Python 3.11 or later and its venv module.
ARG BASE=python:3.12-slim-bookworm
# Its major version must be the one that the tensorrt wheels are built for.
ARG CUDA=13.0.1

FROM ${BASE} AS cpu-build
COPY . /source
RUN python3 -m venv /opt/stainqc \
    && /opt/stainqc/bin/pip install --no-cache-dir "/source[postgresql,cluster]"

FROM ${BASE} AS cpu-runtime
COPY --from=cpu-build /opt/stainqc /opt/stainqc

# PyCUDA has no wheel, and compiles against the toolkit.
FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS gpu-build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        g++ python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/stainqc \
    && CUDA_ROOT=/usr/local/cuda \
        /opt/stainqc/bin/pip install --no-cache-dir "/source[postgresql,cluster,gpu]"

FROM nvidia/cuda:${CUDA}-runtime-ubuntu24.04 AS gpu-runtime
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=gpu-build /opt/stainqc /opt/stainqc

FROM ${DEVICE}-runtime
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /cache stainqc \
    && install -d -o stainqc -g stainqc /results /cache \
    && mkdir /inbox
# Compiled loops and TensorRT engines go to /cache, so that the rest can be read-only.
ENV PATH=/opt/stainqc/bin:$PATH \
    XDG_CACHE_HOME=/cache \
    NUMBA_CACHE_DIR=/cache/numba \
    STAINQC_HOST=0.0.0.0
USER 10001:10001
WORKDIR /results
VOLUME ["/results", "/cache"]
EXPOSE 8642
HEALTHCHECK --start-period=2m CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8642); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["stainqc"]
CMD ["watch", "/inbox", "--out", "/results"]
