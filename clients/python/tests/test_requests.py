import math
import pickle
import traceback
from datetime import timedelta
from urllib.parse import unquote

import pytest
from fake import CUT, HELD, PATIENCE, REVOKED, TOKEN, problem, state

import zklock


@pytest.mark.parametrize("name", ["a/b", ".", "..", "a/../b", "a b", "100%", "%2F", "a?b#c", "né/锁/🔒"])
def test_a_name_is_one_escaped_segment(locks, replica, name):
    locks.inspect(name)
    segment = replica.seen("GET")[0].target.removeprefix("/locks/")
    assert unquote(segment) == name
    assert not set(segment) & set("/?# ")


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (HELD, zklock.HeldError),
        (REVOKED, zklock.RevokedError),
        (problem(410, "not_holder"), zklock.NotHolderError),
        (problem(401, "unauthorized"), zklock.DeniedError),
        (problem(403, "forbidden"), zklock.DeniedError),
        (problem(400, "ttl_out_of_range"), zklock.InvalidError),
        (problem(418, "a_later_code"), zklock.ZklockError),
    ],
)
def test_a_refusal_is_typed_and_not_retried(locks, replica, answer, kind):
    replica.script("POST", answer)
    with pytest.raises(zklock.ZklockError) as raised:
        locks.renew("x", 1)
    error = pickle.loads(pickle.dumps(raised.value))  # This is how it leaves a process pool.
    assert type(error) is kind
    assert (error.status, error.code, error.request_id) == (answer[0], answer[1]["code"], "r-1")


def test_a_held_lock_says_who_has_it_and_why(locks, replica):
    replica.script("PUT", HELD)
    with pytest.raises(zklock.HeldError, match=r"'ann'.*'freeze'") as raised:
        locks.acquire("x")
    assert (raised.value.holders[0].token, raised.value.reason) == (TOKEN, "freeze")


def test_a_redirect_is_not_followed(locks, replica, second):
    replica.script("PUT", (307, None, {"Location": second.url + "/locks/x"}))
    with pytest.raises(zklock.ZklockError, match="HTTP 307"):
        locks.acquire("x")
    assert not second.seen("PUT")


@pytest.mark.parametrize("body", [None, "welcome", [], {"token": 0}])
def test_another_servers_200_is_no_grant(replica, body):
    replica.usually["PUT"] = (200, body)
    locks = zklock.Client(replica.url, retry_for=0, attempt_timeout=PATIENCE)
    with locks, pytest.raises(zklock.UnavailableError, match="not zklock's"):
        locks.acquire("x")


@pytest.mark.parametrize("header", ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_retry_after_beyond_the_time_to_retry_ends_the_call(locks, replica, header):
    replica.script("GET", (*problem(429, "overloaded"), {"Retry-After": header}))
    with pytest.raises(zklock.UnavailableError) as raised:
        locks.inspect("x")
    assert (raised.value.code, raised.value.retry_after >= 86400) == ("overloaded", True)


def test_a_watch_rides_out_a_cut_and_yields_only_changes(locks, replica):
    replica.script("GET", state("1"), state("1"), CUT, state("1"), state("2"))
    states = locks.watch("x")
    assert [next(states).version, next(states).version] == ["1", "2"]
    assert replica.seen("GET")[1].target.startswith("/locks/x?after=1&wait_seconds=50")


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("", {}, "empty"),
        (42, {}, "give a str"),
        ("\udcff", {}, "UTF-8"),
        ("x", {"wait": -1}, "wait is -1"),
        ("x", {"wait": True}, "wait is True"),
        ("x", {"ttl": "10s"}, "ttl is '10s'"),
        ("x", {"ttl": math.nan}, "ttl is nan"),
        ("x", {"ttl": math.inf}, "infinite"),
        ("x", {"stop_margin": 6}, "half the TTL"),
        ("x", {"shared": "false"}, "shared is 'false'"),
        ("x", {"metadata": "job=42"}, "give a dict"),
        ("x", {"metadata": {"job": 42}}, "under 'job'"),
    ],
)
def test_bad_input_names_its_cause(locks, name, options, complaint):
    with pytest.raises(zklock.InvalidError, match=complaint):
        locks.hold(name, **options)


def test_a_misspelt_keyword_is_refused(locks):
    with pytest.raises(TypeError, match="no option 'timeout'"):
        locks.hold("x", timeout=3)
    with pytest.raises(TypeError, match="no setting 'key'"):
        zklock.Client(key="k")


def test_a_timedelta_and_a_single_other_name_are_understood(locks, replica):
    locks.grant("x", ttl=timedelta(minutes=1), also="other")
    body = replica.seen("PUT")[0].body
    assert (body["ttl_seconds"], body["also"]) == (60, ["other"])


def test_the_key_is_sent_and_never_shown(replica):
    key = "s3" + "cret"
    replica.script("GET", CUT)
    with zklock.Client(replica.url, api_key=key, retry_for=0, attempt_timeout=PATIENCE) as locks:
        with pytest.raises(zklock.UnavailableError) as raised:
            locks.inspect("x")
        shown = [repr(locks), repr(vars(locks)), *traceback.format_exception(raised.value)]
    assert replica.seen("GET")[0].headers["Authorization"] == f"Bearer {key}"
    assert key not in "".join(shown)
