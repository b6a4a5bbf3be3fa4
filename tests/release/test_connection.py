import pytest

from agent_provider.emulator import Fault
from agent_provider.errors import AgentError
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each
from agent_provider.snowflake.connection import resolve
from support.keys import fingerprint, pem
from support.samples import NAME, response_of, spec, writes

# An unsigned token with the issuer and subject that the connector looks for.
OIDC_TOKEN = "eyJhbGciOiJub25lIn0.eyJpc3MiOiJ0ZXN0Iiwic3ViIjoidGVzdCJ9.x"


def log_in(emulator, environment=None, **parameters):
    with Account(resolve(emulator.connection | parameters, environment or {}), print) as account:
        assert account.identity.account == "LOOPBACK.EMULATOR"
    return emulator.logins[-1].authenticator


@pytest.mark.parametrize(
    ("parameters", "authenticator"),
    [
        ({"password": "the-secret"}, "SNOWFLAKE"),
        ({"password": "the-secret", "user": 1234}, "SNOWFLAKE"),
        ({"token": "the-secret", "authenticator": "programmatic_access_token"}, "PROGRAMMATIC_ACCESS_TOKEN"),
        ({"token": "the-secret", "authenticator": "oauth"}, "OAUTH"),
    ],
)
def test_passwords_and_tokens(emulator, parameters, authenticator):
    emulator.script.credentials = ["the-secret"]
    assert log_in(emulator, **parameters) == authenticator


@pytest.mark.parametrize("passphrase", [None, "open sesame"])
@pytest.mark.parametrize("in_file", [False, True])
def test_a_private_key_selects_key_pair_login(emulator, tmp_path, in_file, passphrase):
    emulator.script.credentials = [fingerprint()]
    (tmp_path / "key.p8").write_text(pem(passphrase=passphrase))
    (tmp_path / "key.p8").chmod(0o600)
    key = {"private_key_file": str(tmp_path / "key.p8")} if in_file else {"private_key": pem(passphrase=passphrase)}
    shell = {
        "SNOWFLAKE_PASSWORD": "other",
        "SNOWFLAKE_AUTHENTICATOR": "oauth",
        "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE": passphrase,
    }
    assert log_in(emulator, shell, **key) == "SNOWFLAKE_JWT"


def test_workload_identity(emulator, monkeypatch):
    # OIDC is the one provider that asks no metadata service. The connector must be told that our host is welcome.
    monkeypatch.setenv("SNOWFLAKE_WIF_ALLOWED_HOST_SUFFIXES", "127.0.0.1")
    emulator.script.credentials = [OIDC_TOKEN]
    method = {"authenticator": "workload_identity", "workload_identity_provider": "OIDC", "token": OIDC_TOKEN}
    assert log_in(emulator, **method) == "WORKLOAD_IDENTITY"


def test_a_named_connection_takes_nothing_from_the_shell(emulator, tmp_path):
    file = tmp_path / "connections.toml"
    values = emulator.connection | {"password": "the-secret", "role": "NAMED"}
    file.write_text("[work]\n" + "".join(f"{key} = {value!r}\n" for key, value in values.items()))
    file.chmod(0o600)
    emulator.script.credentials = ["the-secret"]
    named = {"connection_name": "work", "connections_file_path": str(file)}
    with Account(resolve(named, {"SNOWFLAKE_ROLE": "SHELL", "SNOWFLAKE_PASSWORD": "other"}), print) as account:
        assert account.identity.role == "NAMED"


def test_the_shell_fills_only_what_the_stack_leaves_out():
    shell = {"SNOWFLAKE_ACCOUNT": "shell", "SNOWFLAKE_ROLE": "SHELL", "SNOWFLAKE_PASSWORD": "from-shell"}
    parameters = resolve({"role": "STACK"}, shell).parameters
    assert (parameters["account"], parameters["role"], parameters["password"]) == ("shell", "STACK", "from-shell")
    assert not {"shell", "SHELL", "from-shell"} & set(
        map(str, resolve({"emulator": "e.db"}, shell).parameters.values())
    )


SHELL_ADDRESS = {"SNOWFLAKE_HOST": "localhost", "SNOWFLAKE_PORT": "8099", "SNOWFLAKE_PROTOCOL": "http"}


@pytest.mark.parametrize("place", [{"account": "stack"}, {"host": "127.0.0.1"}])
@pytest.mark.parametrize(
    "login",
    [
        {"password": "p"},
        {"private_key_path": "key.p8"},
        {"authenticator": "oauth_client_credentials", "oauth_client_secret": "s"},
        {"authenticator": "workload_identity"},
    ],
)
def test_a_stacks_credential_never_goes_to_the_shells_address(place, login):
    parameters = resolve(place | login, SHELL_ADDRESS | {"SNOWFLAKE_ACCOUNT": "shell"}).parameters
    assert not set(SHELL_ADDRESS.values()) & set(map(str, parameters.values()))


def test_the_shells_address_goes_with_the_shells_credential_or_the_shells_account():
    assert resolve({"account": "stack"}, SHELL_ADDRESS | {"SNOWFLAKE_PASSWORD": "p"}).parameters["port"] == "8099"
    assert resolve({"password": "p"}, SHELL_ADDRESS | {"SNOWFLAKE_ACCOUNT": "shell"}).parameters["port"] == "8099"


def test_the_identity_names_the_user(account):
    assert account.identity == ("LOOPBACK.EMULATOR", "SYSADMIN", "EMULATOR")


def test_no_connection_and_an_ambiguous_token_say_what_to_set():
    with pytest.raises(AgentError, match=r"pulumi config set --path pulumi-python:snowflake\.account"):
        resolve({"role": "X"}, {})
    with pytest.raises(AgentError, match="PROGRAMMATIC_ACCESS_TOKEN, OAUTH"):
        resolve({"account": "a", "token": "t"}, {})


@pytest.mark.parametrize(
    "mangle", [lambda text: text.replace("\n", " ")[:-200], lambda text: text.replace("\n", "\\n")]
)
def test_a_mangled_key_is_explained_and_never_echoed(emulator, mangle):
    with pytest.raises(AgentError, match="with its line breaks") as caught:
        log_in(emulator, private_key=mangle(pem()))
    assert not any(line in str(caught.value) for line in pem().splitlines()[1:-1])


def test_a_key_whose_line_breaks_were_lost_works_or_is_explained(emulator):
    try:
        assert log_in(emulator, private_key=pem().replace("\n", " ")) == "SNOWFLAKE_JWT"
    except AgentError as error:
        assert "with its line breaks" in str(error)


def test_a_refused_login_is_tried_once_by_sixty_threads_and_every_role(emulator):
    emulator.script.credentials = ["right"]
    account = Account(resolve(emulator.connection | {"password": "wrong-secret"}, {}), print)

    def attempt(number):
        with pytest.raises(AgentError, match=r"cannot log in.*Incorrect username or password"):
            account.session([None, "A", "B"][number % 3]).read("SHOW SNOWFLAKE INTELLIGENCES")

    each(attempt, range(60))
    assert len(emulator.logins) == 1


def test_a_role_that_is_not_a_name_is_a_refused_login(emulator):
    with pytest.raises(AgentError, match=r"(?s)cannot log in.*unexpected '1'"):
        log_in(emulator, password="the-secret", role="1st")


def test_a_secret_that_the_server_repeats_is_removed(engine, emulator):
    emulator.script.faults = [Fault(kind="error", message="saw test-password here")]
    with pytest.raises(AgentError, match=r"saw \[secret\] here"):
        engine.up(spec=spec())


@pytest.mark.parametrize("kind", ["throttle", "lose-request", "lose-reply", "expire-session"])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_not_retried_for_ever(engine, emulator, kind):
    emulator.script.faults = [Fault(kind=kind, times=3)]
    engine.up(spec=spec("one"))
    assert response_of(emulator) == "one"

    emulator.script.faults = [Fault(kind=kind, times=1000)]
    with pytest.raises(AgentError, match="Run the command again"):
        engine.up(spec=spec("two"))
    assert emulator.script.faults[0].times > 700


def test_a_commit_whose_reply_was_lost_is_looked_for_and_not_sent_again(engine, emulator):
    engine.up(spec=spec("one"))
    emulator.script.faults = [Fault(kind="lose-reply", statement="COMMIT")]
    engine.up(spec=spec("two"))
    commit = next(index for index, each in enumerate(emulator.statements) if "COMMIT" in each)
    assert emulator.statements[commit + 1].startswith(("DESCRIBE", "SHOW"))
    assert sum("COMMIT" in each for each in writes(emulator.statements)) == 1


@pytest.mark.parametrize(
    ("script", "file", "fix"),
    [
        ({"read_only": ["SYSADMIN"]}, {}, "GRANT CREATE AGENT ON SCHEMA DB.S TO ROLE SYSADMIN"),
        ({"missing": ["DB.S"]}, {}, "GRANT USAGE ON SCHEMA DB.S TO ROLE SYSADMIN"),
        (
            {"denied": {"SYSADMIN": ["SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT"]}},
            {"intelligence": True},
            "GRANT MODIFY ON SNOWFLAKE INTELLIGENCE",
        ),
    ],
)
def test_an_error_names_the_agent_the_role_the_query_and_the_grant(engine, emulator, script, file, fix):
    for key, value in script.items():
        setattr(emulator.script, key, value)
    with pytest.raises(AgentError, match=rf"(?s)^{NAME}: .*role SYSADMIN, query id [0-9a-f-]{{36}}.*{fix}"):
        engine.up(spec=spec(), **file)
