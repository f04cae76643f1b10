version: "2"

run:
  timeout: 45m # .ci/run gives it only the time that the tests leave.

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - unconvert
  settings:
    # These rules hold the map in CONTRIBUTING.md. Each denies what begins with a "pkg",
    # except for what it allows. A final $ means that package alone.
    depguard:
      rules:
        product:
          list-mode: lax
          files:
            - "${base-path}/*.go"
            - "${base-path}/{client,handlers,internal,zkstore}/**"
            - "!$test"
          deny:
            - { pkg: example.com/zklock/tests, desc: the product does not depend on its tests }
            - { pkg: example.com/zklock/examples, desc: the product does not depend on its tests }
            - { pkg: example.com/zklock/zkstore/internal/faketree, desc: the product does not depend on its tests }
        replica:
          list-mode: lax
          files:
            - "${base-path}/internal/server/**"
            - "!$test"
          deny:
            - { pkg: example.com/zklock/client, desc: a replica needs no command and no client }
            - { pkg: example.com/zklock/internal/cli$, desc: a replica needs no command and no client }
        handlers:
          list-mode: lax
          files:
            - "${base-path}/handlers/**"
            - "!$test"
          allow:
            - example.com/zklock/internal/audit
            - example.com/zklock/internal/clock
            - example.com/zklock/internal/keys
            - example.com/zklock/internal/lock
            - example.com/zklock/internal/metrics
            - example.com/zklock/internal/web
          deny:
            - { pkg: example.com/zklock/, desc: the handlers know a store only as an interface }
        client:
          list-mode: lax
          files:
            - "${base-path}/client/*.go"
            - "!$test"
          allow:
            - example.com/zklock/client/internal/
            - example.com/zklock/internal/clock
            - example.com/zklock/internal/endpoint
            - example.com/zklock/internal/files
            - example.com/zklock/internal/lock
          deny:
            - { pkg: example.com/zklock/, desc: users link the client into their own programs }
        store:
          list-mode: lax
          files:
            - "${base-path}/zkstore/**"
            - "!$test"
          allow:
            - example.com/zklock/internal/audit
            - example.com/zklock/internal/clock
            - example.com/zklock/internal/lock
            - example.com/zklock/zkstore/internal/
          deny:
            - { pkg: example.com/zklock/, desc: the store knows nothing of HTTP or the commands }
            - { pkg: net/http, desc: the store knows nothing of HTTP or the commands }
        # Any package of internal that is not named above.
        base:
          list-mode: lax
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{cli,server}/**"
            - "!$test"
          deny:
            - { pkg: example.com/zklock/client, desc: this is in a higher layer }
            - { pkg: example.com/zklock/handlers, desc: this is in a higher layer }
            - { pkg: example.com/zklock/zkstore, desc: this is in a higher layer }
            - { pkg: example.com/zklock/internal/cli$, desc: this is in a higher layer }
            - { pkg: example.com/zklock/internal/server, desc: this is in a higher layer }
        # Any package of zkstore/internal that is not named below.
        store-features:
          list-mode: lax
          files:
            - "${base-path}/zkstore/internal/**"
            - "!${base-path}/zkstore/internal/{census,commit,faketree,flow,layout,lease,mainconn,records,tokenfloor,watchers,zk}/**"
            - "!$test"
          allow:
            - example.com/zklock/zkstore/internal/census
            - example.com/zklock/zkstore/internal/commit
            - example.com/zklock/zkstore/internal/flow/
            - example.com/zklock/zkstore/internal/layout
            - example.com/zklock/zkstore/internal/lease
            - example.com/zklock/zkstore/internal/mainconn
            - example.com/zklock/zkstore/internal/records
            - example.com/zklock/zkstore/internal/tokenfloor
            - example.com/zklock/zkstore/internal/watchers
            - example.com/zklock/zkstore/internal/zk/wire
          deny:
            - { pkg: example.com/zklock/zkstore/internal/, desc: only zkstore itself joins the features }
        store-access:
          list-mode: lax
          files:
            - "${base-path}/zkstore/internal/{census,lease,mainconn,records}/**"
            - "!$test"
          allow:
            - example.com/zklock/zkstore/internal/commit
            - example.com/zklock/zkstore/internal/flow/
            - example.com/zklock/zkstore/internal/layout
            - example.com/zklock/zkstore/internal/records
            - example.com/zklock/zkstore/internal/zk/
          deny:
            - { pkg: example.com/zklock/zkstore/internal/, desc: this is in a higher layer }
        store-format:
          list-mode: lax
          files:
            - "${base-path}/zkstore/internal/layout/**"
            - "!$test"
          allow:
            - example.com/zklock/zkstore/internal/zk/wire
          deny:
            - { pkg: example.com/zklock/zkstore/internal/, desc: the format and the grant rule do no I/O }
            - { pkg: net$, desc: the format and the grant rule do no I/O }
            - { pkg: os$, desc: the format and the grant rule do no I/O }
        store-transport:
          list-mode: lax
          files:
            - "${base-path}/zkstore/internal/{commit,zk}/**"
            - "!$test"
          allow:
            - example.com/zklock/zkstore/internal/commit
            - example.com/zklock/zkstore/internal/flow/
            - example.com/zklock/zkstore/internal/zk/
          deny:
            - { pkg: example.com/zklock/zkstore/internal/, desc: the transport knows nothing of locks }
        store-helpers:
          list-mode: lax
          files:
            - "${base-path}/zkstore/internal/{flow,tokenfloor,watchers}/**"
            - "!$test"
          allow:
            - example.com/zklock/zkstore/internal/flow/
          deny:
            - { pkg: example.com/zklock/zkstore/internal/, desc: these know nothing of ZooKeeper }
        checker:
          list-mode: lax
          files:
            - "${base-path}/tests/faults/checker/**"
          allow:
            - example.com/zklock/tests/faults/checker
          deny:
            - { pkg: example.com/zklock/, desc: the checker shares no code with what it judges }
        harness:
          list-mode: lax
          files:
            - "${base-path}/tests/harness/**"
          allow:
            - example.com/zklock/internal/ensemble
            - example.com/zklock/tests/harness
          deny:
            - { pkg: example.com/zklock/, desc: the harness sees the product from outside }
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
