# From the repository's root:
#   docker build --file docker/Dockerfile --tag cuewatch:0.2.0 .
#   docker build --file docker/Dockerfile --target models --tag cuewatch-models:0.2.0 .
ARG BASE=python:3.12-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python3 -m venv /opt/cuewatch
COPY pyproject.toml constraints.txt docker/service_requirements.py ./
RUN python3 service_requirements.py pyproject.toml > requirements.txt \
 && /opt/cuewatch/bin/pip install --constraint constraints.txt --requirement requirements.txt
COPY . .
RUN /opt/cuewatch/bin/pip install --no-deps .

# Exporting a network needs PyTorch, whose default build would bring gigabytes of CUDA.
FROM build AS models
RUN /opt/cuewatch/bin/pip install --constraint constraints.txt uv \
 && /opt/cuewatch/bin/uv pip install --python /opt/cuewatch --no-cache --compile-bytecode --torch-backend cpu \
      --constraints constraints.txt --requirements pyproject.toml \
 && useradd --uid 10001 --home-dir /tmp cuewatch \
 && install --directory --owner cuewatch /store /repository
ENV PATH=/opt/cuewatch/bin:$PATH HOME=/tmp
USER 10001
ENTRYPOINT ["cuewatch"]

FROM ${BASE} AS service
RUN useradd --uid 10001 --home-dir /tmp cuewatch && install --directory --owner cuewatch /data
COPY --from=build /opt/cuewatch /opt/cuewatch
ENV PATH=/opt/cuewatch/bin:$PATH HOME=/tmp
USER 10001
ENTRYPOINT ["cuewatch"]
