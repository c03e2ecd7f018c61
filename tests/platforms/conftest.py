import socket

import pytest
from reviewing import ANA, write_policy


@pytest.fixture(autouse=True, scope="module")
def only_loopback():
    """Should a new release of an SDK look for another host, it is stopped, and the tests fail."""
    asked, look_up = [], socket.getaddrinfo

    def guarded(host, *more, **named):
        if host not in ("127.0.0.1", "localhost"):
            asked.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return look_up(host, *more, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        patch.setenv("NO_PROXY", "*")
        yield
    assert not asked


@pytest.fixture
def sign(cli, keys, tmp_path):
    """Under a policy with one reviewer."""
    policy = f'format = "json"\n[signoff]\nallowed_signers = "reviewers"\nroles = {{ owner = "{ANA}" }}'
    write_policy(tmp_path, keys, policy)

    def signed(source, *more, decision="approve"):
        done = cli("sign", source, "--decision", decision, "--as", ANA, "--role", "owner", "--key", keys[ANA], *more)
        assert (done.status, "could not" in done.err) == (0, False), done.err

    return signed
