import traceback

import pytest

import zklock
from zklock._settings import Settings

SECRET = "s3cret"


def test_urls_are_read_as_people_type_them(monkeypatch):
    assert Settings(None, {}).urls == ("http://127.0.0.1:8080",)
    monkeypatch.setenv("ZKLOCK_URL", " http://a:1/ , http://b/prefix/,\n")
    assert Settings(None, {}).urls == ("http://a:1", "http://b/prefix")
    assert Settings(["http://c"], {}).urls == ("http://c",)


@pytest.mark.parametrize("url", ["", [], "a:8080", "ftp://a", "http://", "http://a?b", "http://a:99999"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(zklock.InvalidError, match=r"like http://127\.0\.0\.1:8080"):
        zklock.Client(url)


def test_the_argument_outranks_the_variable_which_outranks_the_file(monkeypatch, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    monkeypatch.setenv("ZKLOCK_API_KEY_FILE", str(tmp_path / "key"))
    assert Settings(None, {}).api_key == "from-file"
    monkeypatch.setenv("ZKLOCK_API_KEY", "from-variable\n")
    assert Settings(None, {}).api_key == "from-variable"
    assert Settings(None, {"api_key": "given"}).api_key == "given"
    assert Settings(None, {"api_key": ""}).api_key == ""


@pytest.mark.parametrize("saved", ["{}\n", " {} ", "{}\r", "\ufeff{}\r\n"])
def test_values_are_read_as_people_save_them(monkeypatch, saved):
    for name, value in {"URL": "http://a", "API_KEY": "k", "WAIT_SLICE": "3s"}.items():
        monkeypatch.setenv(f"ZKLOCK_{name}", saved.format(value))
    arguments = Settings(saved.format("http://a"), {"api_key": saved.format("k")})
    for settings in (Settings(None, {}), arguments):
        assert (settings.urls, settings.api_key, settings.wait_slice) == (("http://a",), "k", 3)


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("2.5", 2.5), ("500ms", 0.5), (" 1m30s ", 90), ("2d", 172800)]
)
def test_durations_are_written_as_on_the_command_line(monkeypatch, text, seconds):
    monkeypatch.setenv("ZKLOCK_RETRY_FOR", text)
    assert Settings(None, {}).retry_for == seconds


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("URL", f"http://ann:{SECRET}@a", "user name"),
        ("API_KEY", f"Bearer {SECRET}", "white space"),
        ("API_KEY_FILE", SECRET, "cannot read ZKLOCK_API_KEY_FILE"),
        ("API_KEY_FILE", "/dev/null", "empty"),
        ("CA_FILE", __file__, "ZKLOCK_CA_FILE"),
        ("KEY_FILE", SECRET, "go together"),
        ("RETRY_FOR", "soon", "ZKLOCK_RETRY_FOR is 'soon'"),
        ("WAIT_SLICE", "2h", "at most 1 h"),
    ],
)
def test_a_bad_variable_is_named_and_no_secret_is_shown(monkeypatch, variable, value, complaint):
    monkeypatch.setenv("ZKLOCK_URL", "https://127.0.0.1")
    monkeypatch.setenv(f"ZKLOCK_{variable}", value)
    with pytest.raises(zklock.InvalidError, match=complaint) as raised:
        zklock.Client()
    assert SECRET not in "".join(traceback.format_exception(raised.value))
