openapi: 3.0.3
info:
  title: zklock
  version: 0.1.0
  description: |
    Locks with leases and fencing tokens, kept in ZooKeeper. Any request may go to any replica.

    A holder's deadline, on its own monotonic clock, is the time it sent the request plus
    `waited_seconds` plus `ttl_seconds`, less a margin for clock rate. A frozen holder cannot
    notice that deadline, so the protected resource should reject tokens lower than one it has seen.

    Every error is `application/problem+json` with a stable `code`. Clients should tolerate new
    codes and new response fields. HEAD works wherever GET does.

    This document gives the usual place for each parameter. On the lock routes a scalar may go in
    the query, a JSON body or a form body; unknown and repeated parameters are refused.
    In JSON, a number may be quoted, and `null` counts as absent.
servers:
  - url: /
security:
  - apiKey: []
  - {}
tags:
  - name: locks
    description: Acquire, renew, release and inspect locks.
  - name: service
    description: The replica itself.
paths:
  /locks/{name}:
    put:
      tags: [locks]
      operationId: acquireLock
      summary: Acquire a lock
      description: >-
        Grants the lock by `priority` and then in arrival order, and answers 409 if that has not happened within
        `wait_seconds`. The lease starts at the grant. There is no re-entry:
        a second request from the same owner is refused like any other.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/RequestId"
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/AcquireRequest"
      responses:
        "200":
          description: The lock is yours until the lease ends.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Lease"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "409":
          $ref: "#/components/responses/Held"
        "410":
          $ref: "#/components/responses/NotHolder"
        "413":
          $ref: "#/components/responses/TooLarge"
        "422":
          $ref: "#/components/responses/IdempotencyMismatch"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
    post:
      tags: [locks]
      operationId: renewLock
      summary: Renew a lease
      description: Restarts the lease, on all of its names. The new deadline counts from when the request was sent.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/RequestId"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RenewRequest"
      responses:
        "200":
          description: The lease has started again, with the same token.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Lease"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "410":
          $ref: "#/components/responses/NotHolder"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
    delete:
      tags: [locks]
      operationId: releaseLock
      summary: Release a lock, revoke its lease, or clear its block
      description: Ends the lease that has this token, on all of its names. An old token has no effect on a later holder, or on a block.
      parameters:
        - $ref: "#/components/parameters/Name"
        - name: token
          in: query
          required: true
          description: The token of the lease to end.
          schema:
            type: integer
            format: int64
            minimum: 1
          example: 4294967329
        - $ref: "#/components/parameters/RequestId"
        - name: revoke
          in: query
          description: >-
            Lets the lease run out instead, so that its holder never overlaps the next. Renewals and
            replays get 410 from now on.
          schema:
            type: boolean
        - name: reason
          in: query
          description: Why, in at most 255 bytes, for the audit line and the history.
          schema:
            type: string
            maxLength: 255
        - name: Idempotency-Key
          in: header
          description: A fresh random value. A repeat of a release that worked then gets 204, not 410, for at least 10 seconds. It may be quoted, as on PUT.
          schema:
            type: string
            minLength: 1
            maxLength: 255
        - name: end
          in: query
          description: >-
            How the hold ended, for the history and for `block_on`: `released` unless it is given.
            Ending another principal's lease is always `forced`.
          schema:
            type: string
            enum: [released, failed, forced]
        - name: keep_seconds
          in: query
          description: >-
            The work is done, but the lock stays taken for this long, which may be less than the TTL.
            The holder shows as `finished`, cannot be renewed, and is recorded as `released`. A later
            DELETE without this frees the lock. A revoked lease is released at once all the same.
          schema:
            type: number
            format: double
            minimum: 0
            maximum: 604800
        - name: clear
          in: query
          description: >-
            Opens the lock that the hold with this token has left blocked, and its other names too.
            The token is in `blocked_by`. Only the hold's principal or an admin may do this.
          schema:
            type: boolean
      responses:
        "202":
          description: The lease is revoked. The lock passes on when it ends, or when its holder releases it.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Holder"
        "204":
          description: The lease has ended, or the block is cleared.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "410":
          $ref: "#/components/responses/NotHolder"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
    get:
      tags: [locks]
      operationId: getLock
      summary: Inspect a lock
      description: Reflects every operation that any replica answered before this request was sent. A name never used is `free`.
      parameters:
        - $ref: "#/components/parameters/Name"
        - name: after
          in: query
          description: A `version` seen earlier. The answer is held back until the lock has another. Needs `wait_seconds`.
          schema:
            type: string
        - name: wait_seconds
          in: query
          description: The longest time to hold the answer back; it is a 200 either way. Needs `after`.
          schema:
            type: number
            format: double
            minimum: 0
            maximum: 3600
        - $ref: "#/components/parameters/RequestId"
      responses:
        "200":
          description: The lock's state.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LockState"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /locks:
    get:
      tags: [locks]
      operationId: listLocks
      summary: List the locks in use
      description: >-
        Pages through the locks that the key covers, in the byte order of their names.
        A page may be short and still have a `next_cursor`.
      parameters:
        - name: prefix
          in: query
          description: Only names that begin with this text, of at most 255 bytes.
          schema:
            type: string
          example: account-
        - name: limit
          in: query
          description: The most locks to return.
          schema:
            type: integer
            format: int32
            minimum: 1
            maximum: 1000
            default: 100
        - name: cursor
          in: query
          description: The previous page's `next_cursor`, unchanged.
          schema:
            type: string
        - $ref: "#/components/parameters/RequestId"
        - name: state
          in: query
          description: Only the locks in this state.
          schema:
            type: string
            enum: [blocked]
      responses:
        "200":
          description: One page of locks.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LockPage"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
    post:
      tags: [locks]
      operationId: renewLocks
      summary: Renew many leases
      description: >-
        Renews each lease as if it had been sent alone, so check every result. One bad entry fails no
        other, even if it breaks its schema. Each new deadline counts from when the request was sent.
      parameters:
        - $ref: "#/components/parameters/RequestId"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RenewManyRequest"
      responses:
        "200":
          description: Every entry has a result, which may be a refusal.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RenewalResults"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /history/{name}:
    get:
      tags: [locks]
      operationId: getHistory
      summary: Read a lock's history
      description: >-
        Pages through the holds that were taken with `history`, newest first, whether or not they have
        ended. About 1,000 are kept for each name and 100,000 in all, for 90 days by default.
        A page may be short and still have a `next_cursor`.
      parameters:
        - $ref: "#/components/parameters/Name"
        - name: limit
          in: query
          description: The most holds to return.
          schema:
            type: integer
            format: int32
            minimum: 1
            maximum: 1000
            default: 100
        - name: cursor
          in: query
          description: The previous page's `next_cursor`, unchanged.
          schema:
            type: string
        - name: at
          in: query
          description: Only the holds that lasted at this time. One without an `ended_at` may have ended before it.
          schema:
            type: string
            format: date-time
        - $ref: "#/components/parameters/RequestId"
      responses:
        "200":
          description: One page of holds.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HistoryPage"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /holders/{name}:
    get:
      tags: [locks]
      operationId: getHolders
      summary: See the holders and waiters past the first 100
      description: >-
        Shows a lock with the 100 holders and the 100 waiters that follow the skipped ones. The counts are
        those of the whole lock. When one leaves, those behind it move up, so two answers may miss one between them.
      parameters:
        - $ref: "#/components/parameters/Name"
        - name: skip_holders
          in: query
          description: How many of the first holders to leave out.
          schema:
            type: integer
            format: int32
            minimum: 0
            maximum: 2147483647
        - name: skip_waiters
          in: query
          description: How many of the first waiters to leave out.
          schema:
            type: integer
            format: int32
            minimum: 0
            maximum: 2147483647
        - $ref: "#/components/parameters/RequestId"
      responses:
        "200":
          description: The lock's state.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LockState"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /access:
    get:
      tags: [service]
      operationId: getAccess
      summary: See what your API key may do
      description: Answers from the replica's keys file, so it works without ZooKeeper.
      parameters:
        - $ref: "#/components/parameters/RequestId"
      responses:
        "200":
          description: What the key confers.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Access"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /usage:
    get:
      tags: [service]
      operationId: getUsage
      summary: See who uses what
      description: >-
        Shows a key its own principal's use, and an admin everybody's. With many locks in use, it may
        be from a count that was taken some minutes ago; asking again after a few seconds gives a newer one.
      parameters:
        - $ref: "#/components/parameters/RequestId"
      responses:
        "200":
          description: The use of the service.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Usage"
        "400":
          $ref: "#/components/responses/BadRequest"
        "401":
          $ref: "#/components/responses/Unauthorized"
        "403":
          $ref: "#/components/responses/Forbidden"
        "413":
          $ref: "#/components/responses/TooLarge"
        "429":
          $ref: "#/components/responses/Overloaded"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /healthz:
    get:
      tags: [service]
      security: []
      operationId: getHealth
      summary: Check that the replica runs
      description: Does not consult ZooKeeper, so it suits a liveness probe.
      responses:
        "200":
          description: The replica runs.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Health"
        default:
          $ref: "#/components/responses/Problem"
  /readyz:
    get:
      tags: [service]
      security: []
      operationId: getReadiness
      summary: Check that the replica can serve locks
      description: Answers 503 while the replica cannot grant locks, as without a ZooKeeper quorum, and once it has been told to stop.
      responses:
        "200":
          description: The replica reaches a quorum.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Health"
        "503":
          $ref: "#/components/responses/Unavailable"
        default:
          $ref: "#/components/responses/Problem"
  /openapi.yaml:
    get:
      tags: [service]
      security: []
      operationId: getSpec
      summary: Fetch this document
      responses:
        "200":
          description: The OpenAPI document.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            application/yaml:
              schema:
                type: string
                format: binary
        default:
          $ref: "#/components/responses/Problem"
  /metrics:
    get:
      tags: [service]
      security: []
      operationId: getMetrics
      summary: Scrape the replica's metrics
      description: In Prometheus's text format. No metric names a lock or a principal.
      responses:
        "200":
          description: The metrics.
          headers:
            X-Request-Id:
              $ref: "#/components/headers/RequestId"
            Cache-Control:
              $ref: "#/components/headers/CacheControl"
            X-Content-Type-Options:
              $ref: "#/components/headers/ContentTypeOptions"
          content:
            text/plain:
              schema:
                type: string
                format: binary
        default:
          $ref: "#/components/responses/Problem"
components:
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
      description: >-
        A key from `zklock keygen`, needed if the replica runs with `--keys`. It has a principal, name
        prefixes and a role: `read` inspects, lists and reads history; `lock` also acquires, and renews,
        releases and clears its principal's holds; `admin` also releases and clears those of others.
  parameters:
    Name:
      name: name
      in: path
      required: true
      description: >-
        1 to 255 bytes of UTF-8, case-sensitive, normalised to NFC. A slash, escaped or not, is part
        of the name. Control characters, white space at either end, and empty, `.` or `..` segments
        are refused.
      schema:
        type: string
        minLength: 1
        pattern: '^[^\x00-\x1F\x7F-\x9F]+$'
      example: account-42
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: >-
        A fresh random value for each acquisition, of at most 255 bytes of UTF-8. While the grant lives,
        a repeat with this key returns the same token and restarts the lease, so callers that share a
        key share the lock. A repeat also takes over the place of an attempt that still waits.
        A key may be sent as a structured-field string (RFC 9651), so `"k"` is the same key as `k`.
      schema:
        type: string
        minLength: 1
        maxLength: 255
      example: 7c1e0b52-93d4-4a6f-8f0e-2b5d6a41c9e7
    RequestId:
      name: X-Request-Id
      in: header
      description: An id for the logs, of up to 64 letters, digits and `-_.:/+=`. Any other value is replaced.
      schema:
        type: string
      example: deploy-81
  headers:
    RequestId:
      description: The caller's request id, or one that the replica made.
      schema:
        type: string
    CacheControl:
      description: Always `no-store`.
      schema:
        type: string
    ContentTypeOptions:
      description: Always `nosniff`.
      schema:
        type: string
    RetryAfter:
      description: Whole seconds to let pass before trying again.
      schema:
        type: integer
        format: int32
      example: 1
    WWWAuthenticate:
      description: Always `Bearer realm="zklock"`.
      schema:
        type: string
    Allow:
      description: On a 405, the methods that the path answers.
      schema:
        type: string
      example: GET, HEAD
  responses:
    BadRequest:
      description: >-
        `invalid_request`: the name, a parameter or the body is wrong. `ttl_out_of_range`: the TTL is
        outside what zklock or the ensemble allows.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Bad Request
            status: 400
            code: ttl_out_of_range
            detail: ttl_seconds is 0.5; choose from 1 to 604800 seconds
            request_id: deploy-81
    Unauthorized:
      description: >-
        `unauthorized`: the API key is missing, unknown or revoked, or was deleted while the request waited.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
        WWW-Authenticate:
          $ref: "#/components/headers/WWWAuthenticate"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Unauthorized
            status: 401
            code: unauthorized
            detail: the API key is unknown or revoked
            request_id: deploy-81
    Forbidden:
      description: >-
        `forbidden`: the key's role or prefixes do not cover the request, the lease is another
        principal's, the request comes from a page of another origin, or its `Host` is not allowed.
        A waiting request gets this as soon as its key loses the right to it.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Forbidden
            status: 403
            code: forbidden
            detail: this key of "dashboard" has the role read; use one with the role lock
            request_id: deploy-81
    Held:
      description: >-
        `held`: somebody else has the lock. `holders` says who. It may be empty between two holders, or if no time was left to read them.
        `blocked`: the hold in `blocked_by` ended badly, and nobody gets the lock until that is cleared.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
        Retry-After:
          $ref: "#/components/headers/RetryAfter"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Conflict
            status: 409
            code: held
            detail: the lock is held; try again later
            request_id: deploy-81
            holders:
              - token: 4294967329
                mode: exclusive
                owner: billing-7
                metadata: {job: "42"}
                principal: ""
                ttl_seconds: 10
                acquired_at: "2026-03-01T12:00:00.000Z"
                renewed_at: "2026-03-01T12:00:00.000Z"
                expires_at: "2026-03-01T12:00:10.000Z"
    NotHolder:
      description: >-
        `not_holder`: this token does not hold the lock now. Its lease expired or was released, perhaps
        by an earlier attempt of this request. Or, with `revoked`, its lease cannot be renewed or replayed.
        With `clear`, the token does not block the lock.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Gone
            status: 410
            code: not_holder
            detail: the token does not hold the lock; stop work and acquire it again
            request_id: deploy-81
    TooLarge:
      description: >-
        `too_large`: the request body is over 256 KiB for a PUT, 2 MiB for `POST /locks`,
        or 16 KiB for anything else.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Request Entity Too Large
            status: 413
            code: too_large
            detail: the request body is over the limit of 262144 bytes; send less
            request_id: deploy-81
    IdempotencyMismatch:
      description: >-
        `idempotency_mismatch`: the key belongs to a live grant that has other parameters.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Unprocessable Entity
            status: 422
            code: idempotency_mismatch
            detail: the key was used with another ttl_seconds; repeat the request unchanged, or use a new key
            request_id: deploy-81
    Overloaded:
      description: >-
        `overloaded`: the replica or the lock's queue is at capacity, and nothing was done.
        `over_quota`: the storage or the waiting slots that this principal may use have run out, and nothing was done.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
        Retry-After:
          $ref: "#/components/headers/RetryAfter"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Too Many Requests
            status: 429
            code: overloaded
            detail: the replica is at capacity; try again shortly
            request_id: deploy-81
    Unavailable:
      description: >-
        `unavailable`: the operation may or may not have happened. It is safe to repeat, a PUT with the
        same `Idempotency-Key`.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
        Retry-After:
          $ref: "#/components/headers/RetryAfter"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Service Unavailable
            status: 503
            code: unavailable
            detail: ZooKeeper did not confirm the operation; repeat it
            request_id: deploy-81
    Problem:
      description: >-
        Any other error, such as 404 `not_found` for an unknown path or 405 `method_not_allowed`.
      headers:
        X-Request-Id:
          $ref: "#/components/headers/RequestId"
        Cache-Control:
          $ref: "#/components/headers/CacheControl"
        X-Content-Type-Options:
          $ref: "#/components/headers/ContentTypeOptions"
        Allow:
          $ref: "#/components/headers/Allow"
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
          example:
            type: about:blank
            title: Not Found
            status: 404
            code: not_found
            detail: there is nothing at "/lock/a"; locks are at /locks/{name}
            request_id: deploy-81
  schemas:
    AcquireRequest:
      type: object
      description: The terms of a lease. All are optional, and all but the TTL are fixed at the grant.
      additionalProperties: false
      properties:
        ttl_seconds:
          type: number
          format: double
          minimum: 1
          maximum: 604800
          default: 10
          description: >-
            How long the lease lasts without a renewal, rounded up to a millisecond. The ensemble's
            session timeouts may narrow the range.
        owner:
          type: string
          maxLength: 255
          description: A label for people, of at most 255 bytes. It confers nothing.
        metadata:
          $ref: "#/components/schemas/Metadata"
        mode:
          type: string
          enum: [exclusive, shared]
          default: exclusive
          description: An exclusive holder is the only holder. Shared holders hold together, each with its own lease.
        wait_seconds:
          type: number
          format: double
          minimum: 0
          maximum: 3600
          default: 0
          description: How long to wait in the queue. Behind a proxy, keep it below the proxy's idle timeout.
        keep_place_seconds:
          type: number
          format: double
          minimum: 0
          maximum: 30
          description: >-
            If the request ends without a grant, its place in the queue stays this long for a repeat
            on any replica. Needs an `Idempotency-Key`. A repeat without it gives the place up when it ends.
        max_holders:
          type: integer
          format: int32
          minimum: 1
          maximum: 10000
          description: >-
            Makes a fair semaphore: the request is granted only while there are fewer holders than
            this, and than every holder's own limit. Needs `mode: shared`, and does not go with `also`.
        also:
          type: array
          maxItems: 15
          description: >-
            More names, under the same rules as the one in the path. All are granted at once with one
            token, or none is. Repeats are dropped.
          items:
            type: string
            minLength: 1
            pattern: '^[^\x00-\x1F\x7F-\x9F]+$'
        history:
          type: boolean
          description: Records this hold and how it ends. It is off unless it is given, or `block_on` is.
        block_on:
          type: string
          enum: [expiry, failure]
          description: >-
            Blocks the lock for everybody, until it is cleared, if the lease expires. `failure` also
            blocks it on a release with `end=failed`. It is for exclusive holds, and implies `history`.
        priority:
          type: integer
          format: int32
          minimum: -100
          maximum: 100
          description: >-
            A higher one goes first, and equals go by arrival. It is 0 unless it is given. It never takes
            a lock from a holder, and a low one can wait for ever. A repeat keeps that of its earlier place.
        or:
          type: array
          maxItems: 63
          description: >-
            Other names, any of which will do instead. The request waits for all, and gets the first whose
            turn comes; the lease's `name` says which. It does not go with `also` or `max_holders`.
          items:
            type: string
            minLength: 1
            pattern: '^[^\x00-\x1F\x7F-\x9F]+$'
      example:
        ttl_seconds: 10
        owner: billing-7
        metadata: {job: "42"}
    RenewRequest:
      type: object
      description: The lease to restart.
      additionalProperties: false
      required: [token]
      properties:
        token:
          type: integer
          format: int64
          minimum: 1
          description: The token that the grant returned.
        ttl_seconds:
          type: number
          format: double
          minimum: 1
          maximum: 604800
          description: A TTL above the lease's lengthens it from now on. A lower one is refused.
      example:
        token: 4294967329
    RenewManyRequest:
      type: object
      description: The leases to restart.
      additionalProperties: false
      required: [leases]
      properties:
        leases:
          type: array
          maxItems: 1000
          description: A lease that is listed twice is renewed once, and has that result twice.
          items:
            $ref: "#/components/schemas/LeaseId"
      example:
        leases:
          - {name: account-42, token: 4294967329}
          - {name: account-7, token: 4294967335}
    LeaseId:
      type: object
      description: One lease.
      additionalProperties: false
      required: [name, token]
      properties:
        name:
          type: string
          minLength: 1
          description: The lock's name, with no percent-encoding. For a grant of several locks, any one of them.
        token:
          type: integer
          format: int64
          minimum: 1
          description: The token that the grant returned.
    RenewalResults:
      type: object
      description: What became of each lease.
      required: [results]
      properties:
        results:
          type: array
          description: One for each entry of `leases`, in the same order.
          items:
            $ref: "#/components/schemas/RenewalResult"
      example:
        results:
          - {status: 200, ttl_seconds: 10, renew_after_seconds: 3}
          - {status: 410, code: not_holder, detail: the token does not hold the lock; stop work and acquire it again}
    RenewalResult:
      type: object
      description: What became of one lease.
      required: [status]
      properties:
        status:
          type: integer
          format: int32
          description: The HTTP status that a single renewal would have had. Only 200 means that the lease was renewed.
        ttl_seconds:
          type: number
          format: double
          description: With 200, how long the lease lasts without another renewal.
        renew_after_seconds:
          type: number
          format: double
          description: With 200, when to renew, which is 0.3 of the TTL.
        code:
          type: string
          description: With any other status, the kind of error, as in `Problem`.
        detail:
          type: string
          description: With `code`, the cause and the cure, for people. The wording may change.
        revoked:
          type: boolean
          description: With `not_holder` only, true if the lease is revoked. It then lasts until the deadline that its holder already had.
    Metadata:
      type: object
      description: Text shown to whoever inspects the lock; at most 4096 bytes of keys and values together.
      additionalProperties:
        type: string
    Lease:
      type: object
      description: >-
        A grant or a renewal, as its holder sees it. In the answer to an exclusive PUT with `history`,
        `previous` is the last recorded hold of its `name`, if there is one.
      required: [name, token, mode, owner, metadata, principal, ttl_seconds, acquired_at, renewed_at, expires_at,
        renew_after_seconds, waited_seconds, replayed]
      properties:
        name:
          type: string
          description: The lock's name, in NFC. With `or`, the one that was granted.
        token:
          type: integer
          format: int64
          description: The fencing token. A later grant of the same name has a higher one.
        mode:
          type: string
          description: How the lock is held, `exclusive` or `shared`.
        owner:
          type: string
          description: The holder's label for itself; empty if it gave none.
        metadata:
          $ref: "#/components/schemas/Metadata"
        principal:
          type: string
          description: Who authenticated; empty for an anonymous caller.
        ttl_seconds:
          type: number
          format: double
          description: How long the lease lasts without a renewal.
        acquired_at:
          type: string
          format: date-time
          description: When the lock was granted. For display only.
        renewed_at:
          type: string
          format: date-time
          description: When the lease last started. For display only.
        expires_at:
          type: string
          format: date-time
          description: Roughly when the lease ends unless renewed. For display only; never time a lease by it.
        renew_after_seconds:
          type: number
          format: double
          description: When to renew, which is 0.3 of the TTL.
        waited_seconds:
          type: number
          format: double
          description: From the request's arrival to the start of the lease, rounded down to 10 ms. It is 0 on a renewal.
        replayed:
          type: boolean
          description: >-
            True if the `Idempotency-Key` matched an earlier grant. Such an answer restarts the lease,
            as a renewal does.
        max_holders:
          type: integer
          format: int32
          description: The holder's limit, if it has one.
        slot:
          type: integer
          format: int32
          description: With `max_holders`, a number from 0 that no other holder has, and normally the lowest. Fence each slot apart.
        names:
          type: array
          description: For a grant of several locks, all of them that the API key covers, sorted.
          items:
            type: string
        history:
          type: boolean
          description: Present, and true, if the hold is recorded.
        block_on:
          type: string
          description: Which ends of the hold block the lock, `expiry` or `failure`, if any does.
        previous:
          $ref: "#/components/schemas/Hold"
      example:
        name: account-42
        token: 4294967329
        mode: exclusive
        owner: billing-7
        metadata: {job: "42"}
        principal: ""
        ttl_seconds: 10
        acquired_at: "2026-03-01T12:00:00.000Z"
        renewed_at: "2026-03-01T12:00:00.000Z"
        expires_at: "2026-03-01T12:00:10.000Z"
        renew_after_seconds: 3
        waited_seconds: 0
        replayed: false
    Holder:
      type: object
      description: A grant that has not ended.
      required: [token, mode, owner, metadata, principal, ttl_seconds, acquired_at, renewed_at, expires_at]
      properties:
        token:
          type: integer
          format: int64
          description: The fencing token. A later grant of the same name has a higher one.
        mode:
          type: string
          description: How the lock is held, `exclusive` or `shared`.
        owner:
          type: string
          description: The holder's label for itself; empty if it gave none.
        metadata:
          $ref: "#/components/schemas/Metadata"
        principal:
          type: string
          description: Who authenticated; empty for an anonymous caller.
        ttl_seconds:
          type: number
          format: double
          description: How long the lease lasts without a renewal.
        acquired_at:
          type: string
          format: date-time
          description: When the lock was granted. For display only.
        renewed_at:
          type: string
          format: date-time
          description: When the lease last started. For display only.
        expires_at:
          type: string
          format: date-time
          description: Roughly when the lease ends unless renewed. For display only; never time a lease by it.
        max_holders:
          type: integer
          format: int32
          description: The holder's limit, if it has one.
        slot:
          type: integer
          format: int32
          description: With `max_holders`, a number from 0 that no other holder has, and normally the lowest. Fence each slot apart.
        names:
          type: array
          description: For a grant of several locks, all of them that the API key covers, sorted.
          items:
            type: string
        revoked:
          type: boolean
          description: Present, and true, once the lease is revoked.
        name:
          type: string
          description: In the 409 of a request with `also` or `or`, the lock that this holder has.
        finished:
          type: boolean
          description: Present, and true, once a release with `keep_seconds` has said that the work is done.
        history:
          type: boolean
          description: Present, and true, if the hold is recorded.
        block_on:
          type: string
          description: Which ends of the hold block the lock, `expiry` or `failure`, if any does.
    Hold:
      type: object
      description: What a lock's history says of one grant. Its times come from the replicas' clocks.
      required: [token, mode, owner, principal, reason, acquired_at]
      properties:
        token:
          type: integer
          format: int64
          description: The grant's fencing token.
        mode:
          type: string
          description: How the lock was held, `exclusive` or `shared`.
        owner:
          type: string
          description: The holder's label for itself; empty if it gave none.
        principal:
          type: string
          description: Who authenticated; empty for an anonymous caller.
        reason:
          type: string
          description: The first 255 bytes of the metadata's `reason`; empty if it had none.
        acquired_at:
          type: string
          format: date-time
          description: When the lock was granted.
        block_on:
          type: string
          description: Which ends of the hold were to block the lock, `expiry` or `failure`, if any was.
        end:
          type: string
          description: Once the hold is over, `released`, `failed`, `forced` or `expired`.
        ended_at:
          type: string
          format: date-time
          description: When it ended. Nobody knows that of an expiry that no replica saw.
        end_reason:
          type: string
          description: The `reason` of its release, if that had one.
        ended_by:
          type: string
          description: The principal that released it, if there was one.
        cleared_at:
          type: string
          format: date-time
          description: When the block that it left was cleared.
        clear_reason:
          type: string
          description: The `reason` of that clearing, if it had one.
        cleared_by:
          type: string
          description: The principal that cleared it, if there was one.
        name:
          type: string
          description: In the 409 of a request with `also` or `or`, the lock that this hold blocks.
    HistoryPage:
      type: object
      description: One page of a lock's history.
      required: [holds]
      properties:
        holds:
          type: array
          description: The holds, highest token first.
          items:
            $ref: "#/components/schemas/Hold"
        next_cursor:
          type: string
          description: Send it as `cursor` for the next page. The last page has none.
      example:
        holds:
          - token: 4294967329
            mode: exclusive
            owner: deploy-3
            principal: ci
            reason: release 2.4
            acquired_at: "2026-03-01T03:10:00.000Z"
            end: failed
            ended_at: "2026-03-01T03:14:07.000Z"
            end_reason: exit status 1
            ended_by: ci
    Waiter:
      type: object
      description: A place in a lock's queue.
      required: [mode, owner, since]
      properties:
        mode:
          type: string
          description: How the waiter wants to hold the lock.
        owner:
          type: string
          description: The waiter's label for itself.
        since:
          type: string
          format: date-time
          description: When it joined the queue. For display only.
        priority:
          type: integer
          format: int32
          description: Its priority, unless that is 0.
    LockState:
      type: object
      description: A lock at one moment. While it is blocked, `blocked_by` is the hold that left it so.
      required: [name, state, holders, holder_count, waiters, waiter_count, version]
      properties:
        name:
          type: string
          description: The lock's name, in NFC.
        state:
          type: string
          enum: [free, held, blocked]
          description: Whether anybody holds the lock. A blocked lock has no holder, and is granted to nobody.
        holders:
          type: array
          description: The first 100 holders. Shared ones that come and go too fast to be read are only counted.
          items:
            $ref: "#/components/schemas/Holder"
        holder_count:
          type: integer
          format: int32
          description: All holders, shown or not.
        waiters:
          type: array
          description: The first 100 waiters, in the order in which they will be served.
          items:
            $ref: "#/components/schemas/Waiter"
        waiter_count:
          type: integer
          format: int32
          description: All waiters, shown or not.
        version:
          type: string
          description: Opaque. It changes when a holder, waiter or block comes or goes, but not when a lease is renewed, revoked or finished.
        blocked_by:
          $ref: "#/components/schemas/Hold"
      example:
        name: account-42
        state: held
        holders:
          - token: 4294967329
            mode: exclusive
            owner: billing-7
            metadata: {job: "42"}
            principal: ""
            ttl_seconds: 10
            acquired_at: "2026-03-01T12:00:00.000Z"
            renewed_at: "2026-03-01T12:00:00.000Z"
            expires_at: "2026-03-01T12:00:10.000Z"
        holder_count: 1
        waiters: []
        waiter_count: 0
        version: "100000021"
    LockPage:
      type: object
      description: One page of a listing.
      required: [locks]
      properties:
        locks:
          type: array
          description: The locks, in name order.
          items:
            $ref: "#/components/schemas/LockState"
        next_cursor:
          type: string
          description: Send it as `cursor` for the next page. The last page has none.
      example:
        locks: []
    Access:
      type: object
      description: What an API key confers.
      required: [principal, role]
      properties:
        principal:
          type: string
          description: Whose key it is. It is empty on a replica without keys, where anybody may end any lease.
        role:
          type: string
          description: "`read`, `lock` or `admin`."
        prefixes:
          type: array
          description: The key covers only names that begin with one of these. It is absent if the key covers all.
          items:
            type: string
      example:
        principal: billing
        role: lock
        prefixes: [billing/]
    Usage:
      type: object
      description: Who uses what.
      required: [principals, total, max_bytes, max_waiters]
      properties:
        principals:
          type: array
          description: The caller's own principal, and for an admin all that use anything, by falling `bytes`.
          items:
            $ref: "#/components/schemas/PrincipalUse"
        total:
          $ref: "#/components/schemas/TotalUse"
        max_bytes:
          type: integer
          format: int64
          description: The replica's `--max-stored`. Its last fifth is kept for principals that use little.
        max_waiters:
          type: integer
          format: int32
          description: The waiting slots of this replica.
      example:
        principals:
          - {principal: billing, leases: 120, waiters: 3, bytes: 151200, history_bytes: 9800, share: 0.25}
        total: {leases: 4100, waiters: 17, bytes: 5320000, history_bytes: 610000}
        max_bytes: 314572800
        max_waiters: 20000
    PrincipalUse:
      type: object
      description: What one principal uses.
      required: [principal, leases, waiters, bytes, history_bytes]
      properties:
        principal:
          type: string
          description: Who it is; empty for anonymous callers.
        leases:
          type: integer
          format: int32
          description: Leases in the whole service. One of several names counts once.
        waiters:
          type: integer
          format: int32
          description: Places in queues in the whole service, kept ones included, and blocking GETs on this replica.
        bytes:
          type: integer
          format: int64
          description: An estimate of ZooKeeper's heap for the leases, places, blocks and history.
        history_bytes:
          type: integer
          format: int64
          description: The part of `bytes` that is history. It gives way to locks, and never fails a grant.
        share:
          type: number
          format: double
          description: The largest part of `max_bytes` and of `max_waiters` that it may use, up to 1, if it has a cap.
    TotalUse:
      type: object
      description: What all principals use together.
      required: [leases, waiters, bytes, history_bytes]
      properties:
        leases:
          type: integer
          format: int32
          description: Leases in the whole service. One of several names counts once.
        waiters:
          type: integer
          format: int32
          description: Places in queues in the whole service, kept ones included, and blocking GETs on this replica.
        bytes:
          type: integer
          format: int64
          description: An estimate of ZooKeeper's heap for the leases, places, blocks and history.
        history_bytes:
          type: integer
          format: int64
          description: The part of `bytes` that is history. It gives way to locks, and never fails a grant.
    Health:
      type: object
      description: A passed check.
      required: [status]
      properties:
        status:
          type: string
          description: Always `ok`.
      example:
        status: ok
    Problem:
      type: object
      description: An error, as in RFC 9457. With `blocked` only, `blocked_by` is the hold that left the lock so.
      required: [type, title, status, code, detail, request_id]
      properties:
        type:
          type: string
          description: Always `about:blank`; use `code`.
        title:
          type: string
          description: The phrase of the HTTP status.
        status:
          type: integer
          format: int32
          description: The HTTP status.
        code:
          type: string
          description: >-
            The kind of error: `invalid_request`, `ttl_out_of_range`, `unauthorized`, `forbidden`, `not_found`,
            `method_not_allowed`, `held`, `blocked`, `not_holder`, `too_large`, `idempotency_mismatch`,
            `overloaded`, `over_quota` or `unavailable`. More may be added.
        detail:
          type: string
          description: The cause and the cure, for people. The wording may change.
        request_id:
          type: string
          description: The same as the `X-Request-Id` header, and as in the replica's log.
        holders:
          type: array
          description: With `held` and `blocked` only, who has the lock.
          items:
            $ref: "#/components/schemas/Holder"
        blocked_by:
          $ref: "#/components/schemas/Hold"
        revoked:
          type: boolean
          description: With `not_holder` only, true if the lease is revoked. It then lasts until the deadline that its holder already had.
