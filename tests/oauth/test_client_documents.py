"""Fetching a client's metadata document. Nothing here connects to anything but the test's own server."""

import gzip

import anyio
import pytest
from document_host import HOST, PUBLIC, UNREACHABLE, document_host

from wiki_kb import InvalidInputError
from wiki_kb.oauth import documents

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.9", "169.254.7.7", "100.64.0.1", "224.0.0.251"),
    *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1"),
    *("::ffff:192.168.1.9", "::192.168.1.9", "64:ff9b::10.1.2.3", "2002:c0a8:109::1"),
]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with document_host(tmp_path_factory.mktemp("host")) as own:
        yield own


def fetch(url, cache=None):
    return anyio.run((cache or documents.Documents()).client, url)


def assert_refused(url, reason):
    with pytest.raises(InvalidInputError, match=reason):
        fetch(url)


def test_a_document_is_fetched_from_the_address_that_was_checked(host):
    lookups = len(host.lookups)
    client = fetch(host.publish("/plain.json", client_name="助手\u202e\n2"))
    assert (client.client_name, client.token_endpoint_auth_method) == ("助手 2", "none")
    assert (host.lookups[lookups:], host.requests[-1]) == ([HOST], (HOST, "/plain.json"))


def test_a_second_address_is_tried_where_the_first_has_no_route(host, monkeypatch):
    monkeypatch.setitem(host.names, HOST, [UNREACHABLE, PUBLIC])
    assert fetch(host.publish("/plain.json")).client_name == "Assistant"


def test_chatgpts_way_of_offering_no_authentication_is_understood(host):
    method = {"token_endpoint_auth_method": "private_key_jwt"}
    assert fetch(host.publish("/a", **method, token_endpoint_auth_methods_supported=["none", "private_key_jwt"]))
    assert_refused(host.publish("/a", **method), "method 'none'")


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_a_private_address_is_refused_however_it_is_reached(host, address):
    literal = address.partition("%")[0]
    host.names |= {"inside.example": [address], "mixed.example": [PUBLIC, address], literal: [literal]}
    requests = len(host.requests)
    for name in ("inside.example", "mixed.example", f"[{literal}]" if ":" in literal else literal):
        assert_refused(f"https://{name}/client.json", "not on the public internet")
    assert_refused(host.redirect("/inward", "https://inside.example/client.json"), "not on the public internet")
    assert host.requests[requests:] == [(HOST, "/inward")]


def test_redirects_are_followed_only_so_far_and_only_over_https(host):
    moved = host.redirect("/old", "/new")
    host.publish("/new", client_id=moved)
    assert fetch(moved).client_id == moved
    assert_refused(host.redirect("/loop", "/loop"), "more than 3 times")
    assert_refused(host.redirect("/plain", f"http://{HOST}/new"), "not HTTPS")
    assert_refused(host.redirect("/broken", "https://[x"), "fetching it failed")


def test_the_certificate_must_be_for_the_name(host):
    host.names["other.example"] = [PUBLIC]
    assert_refused("https://other.example/plain.json", "ConnectError")


def test_size_and_time_are_limited(host, monkeypatch):
    assert_refused(host.publish("/large", padding="x" * documents.DOCUMENT_BYTES), "over 32 KiB")
    host.replies["/packed"] = 200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 10_000_000)
    assert_refused(f"https://{HOST}/packed", "not a JSON object")
    monkeypatch.setattr(documents, "FETCH_SECONDS", 0.3)
    host.replies["/endless"] = 200, {}, None
    assert_refused(f"https://{HOST}/endless", "within 0.3 seconds|ConnectTimeout")


def test_a_document_must_be_whole_and_about_itself(host):
    assert_refused(host.publish("/a", client_id=f"https://{HOST}/b"), "not its own address")
    for fault in ({"client_name": None}, {"redirect_uris": []}, {"redirect_uris": "x"}):
        assert_refused(host.publish("/a", **fault), "not a JSON object with")
    assert_refused(f"https://{HOST}/absent", "answered 404")
    assert_refused("https://unknown.example/a", "fetching it failed")
    unsafe = ["javascript:alert(1)", "http://assistant.example/callback", "http://localhost/callback"]
    assert [str(uri) for uri in fetch(host.publish("/a", redirect_uris=unsafe)).redirect_uris] == unsafe[2:]


@pytest.mark.parametrize(
    "url", ["http://H/a", "https://H", "https://H/", "https://u@H/a", "https://H/a#b", "https://H/a/.."]
)
def test_an_address_that_is_no_client_id_is_not_looked_up(host, url):
    lookups = len(host.lookups)
    assert_refused(url.replace("H", HOST), "must be HTTPS, with a path")
    assert len(host.lookups) == lookups


@pytest.mark.parametrize(("control", "fetches"), [("public, max-age=600", 1), ("max-age=0", 2), ("no-store", 2)])
def test_cache_headers_are_honoured(host, control, fetches):
    url, cache, before = host.publish("/cached", {"Cache-Control": control}), documents.Documents(), len(host.requests)
    assert fetch(url, cache) == fetch(url, cache)
    assert len(host.requests) - before == fetches
