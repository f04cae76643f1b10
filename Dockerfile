# Any image with Go and CA certificates will do; see docs/containers.md.
ARG GO_IMAGE=golang:1.26

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION=dev
# No separate "go mod download": much of go.mod serves only the container tests.
RUN CGO_ENABLED=0 GOTOOLCHAIN=auto go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /zklock .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /zklock /usr/local/bin/
USER 65532:65532
ENV PATH=/usr/local/bin ZKLOCK_LISTEN=:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=10s --start-period=30s --retries=3 CMD ["zklock", "health"]
ENTRYPOINT ["zklock"]
CMD ["serve"]
