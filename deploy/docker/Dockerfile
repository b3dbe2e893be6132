# From the repository's root: docker build -f deploy/docker/Dockerfile -t cercano .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY engine engine
COPY connectors connectors
COPY deploy/docker deploy/docker
RUN deploy/docker/install /opt/cercano

FROM python:3.11-slim
COPY --from=build /opt/cercano /opt/cercano
# A container's loopback is out of reach of probes and of Prometheus.
ENV PATH=/opt/cercano/bin:$PATH CERCANO_HTTP=0.0.0.0:9464
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["/opt/cercano/bin/entrypoint"]
CMD ["run"]
