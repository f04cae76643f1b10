# This machine's Go, with zklock's dependencies downloaded and compiled, so
# that building zklock's image needs no network and little time.
# scripts/local-images.sh builds it, and assembles root.tar.
FROM zklock-local/debian
ENV PATH=/usr/local/go/bin:/usr/bin:/bin GOPATH=/go
ADD root.tar /
RUN cd /go/warm && CGO_ENABLED=0 GOPROXY=off xargs go build -trimpath <packages
