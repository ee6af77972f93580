# Any image with Go, a shell and CA roots will do for GO_IMAGE.
ARG GO_IMAGE=docker.io/library/golang:1.26.8
ARG BASE_IMAGE=scratch

# Go cross-compiles, so another architecture needs no emulator.
FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY charts charts
COPY cmd cmd
COPY internal internal
COPY pkg pkg
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
# hack/dist.sh uses the same flags.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X main.version=$VERSION" -o /out/webhook ./cmd/webhook

FROM ${BASE_IMAGE}
ARG VERSION=dev
ARG REVISION=unknown
LABEL org.opencontainers.image.title="external-dns-route53-webhook" \
      org.opencontainers.image.description="A Route 53 webhook provider for external-dns" \
      org.opencontainers.image.source="https://github.com/externaldnsroute53webhook/external-dns-route53-webhook" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY LICENSE /LICENSE
COPY --from=build /out/webhook /webhook
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/webhook"]
