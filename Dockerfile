FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unreleased
RUN CGO_ENABLED=0 go build -trimpath -o /out/usr/bin/ \
        -ldflags="-s -w -X github.com/gpuledger/gpuledger/internal/command.release=$VERSION" ./cmd/... \
    && /out/usr/bin/gpuledger build-probe /out/usr/lib/gpuledger/libgpuledger-probe.so

FROM debian:bookworm-slim
# curl is for health checks.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && install -d -m 1777 /data
COPY --from=build /out/ /
ENV GPULEDGER_DATA=/data
USER 65532:65532
ENTRYPOINT ["gpuledger"]
