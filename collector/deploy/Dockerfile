# From the root of the repository: docker build -f collector/deploy/Dockerfile -t otelcol-genai .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 collector/run.sh validate --config collector/config/production.yaml

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/collector/_build/otelcol-genai /otelcol-genai
COPY collector/config/production.yaml /etc/otelcol-genai/config.yaml
USER 10001:10001
ENV LISTEN_HOST=0.0.0.0
EXPOSE 4317 4318 8888 8889 13133
ENTRYPOINT ["/otelcol-genai"]
CMD ["--config=/etc/otelcol-genai/config.yaml"]
