import pytest

from agent_provider.emulator import Readings
from agent_provider.errors import AgentError
from support.samples import NAME, create_by_hand, edit_live, spec

INTELLIGENCE = "ALTER SNOWFLAKE INTELLIGENCE SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT"


def grants(emulator):
    return sorted(" ".join(grant) for grant in emulator.agent(NAME).grants)


def test_grants_are_given_repaired_and_revoked_and_other_peoples_stay(engine, emulator):
    declared = {"usage": ["analyst", "db.readers"], "monitor": '"On call"', "modify": ["admin"]}
    ours = ["MODIFY ROLE ADMIN", "MONITOR ROLE On call", "USAGE DATABASE_ROLE DB.READERS", "USAGE ROLE ANALYST"]
    engine.up(spec=spec(), grants=declared)
    assert grants(emulator) == ours

    emulator.sql(f"GRANT MONITOR ON AGENT {NAME} TO ROLE ANALYST")
    assert engine.refresh() == {}
    emulator.sql(f"REVOKE USAGE ON AGENT {NAME} FROM ROLE ANALYST")
    assert "USAGE to ANALYST" not in engine.refresh()["grants"]
    engine.up(spec=spec(), grants=declared)
    assert set(ours) < set(grants(emulator))

    engine.up(spec=spec())
    assert grants(emulator) == ["MONITOR ROLE ANALYST"]


def test_a_grant_is_revoked_even_when_the_resource_is_created_anew(engine, emulator):
    engine.up(spec=spec(), grants={"usage": "public"})
    engine.up(spec=spec(), recreate=True)
    assert grants(emulator) == []


def test_a_role_that_does_not_exist_is_named(engine, emulator):
    emulator.script.missing = ["ANALIST"]
    with pytest.raises(AgentError, match="create the role ANALIST, or correct its name"):
        engine.up(spec=spec(), grants={"usage": "analist"})


@pytest.mark.parametrize("survives", [False, True])
def test_the_listing_and_alias_outlast_a_replace(engine, emulator, survives):
    emulator.script.readings = Readings(listing_survives_replace=survives)
    engine.settings["updateStrategy"] = "replace"
    for response in ("one", "two"):
        engine.up(spec=spec(response), intelligence=True, alias="production")
    agent = emulator.agent(NAME)
    assert (agent.listed, [version.alias for version in agent.versions]) == (True, ["PRODUCTION"])


def test_the_listing_is_repaired_and_only_ours_is_removed(engine, emulator):
    engine.up(spec=spec(), intelligence=True)
    emulator.sql(f"{INTELLIGENCE} DROP AGENT {NAME}")
    assert engine.refresh() == {"intelligence": None}
    engine.up(spec=spec(), intelligence=True)
    assert emulator.agent(NAME).listed
    engine.up(spec=spec())
    assert not emulator.agent(NAME).listed

    emulator.sql(f"{INTELLIGENCE} ADD AGENT {NAME}")
    engine.up(spec=spec("two"), refresh=True)
    assert emulator.agent(NAME).listed


def test_the_intelligence_object_is_never_created(engine, emulator):
    emulator.script.intelligence = None
    engine.up(spec=spec(), intelligence=True)
    assert "left to an administrator" in engine.messages[-1]
    assert engine.refresh() == {}

    emulator.script.intelligence = "OURS"
    engine.up(spec=spec(), intelligence=True, refresh=True)
    assert emulator.agent(NAME).listed


@pytest.mark.parametrize("taken_alias", ["fails", "moves"])
def test_the_alias_follows_each_release(engine, emulator, taken_alias):
    emulator.script.readings = Readings(taken_alias=taken_alias)
    for response in ("one", "two", "three"):
        engine.up(spec=spec(response), alias="production")
        assert response in emulator.agent(NAME).version("PRODUCTION").spec

    emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION production UNSET ALIAS")
    emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET ALIAS = production")
    assert engine.refresh() == {"alias": None}
    engine.up(spec=spec("three"), alias="stable")
    assert [version.alias for version in emulator.agent(NAME).versions] == [None, None, "STABLE"]


def test_our_alias_does_not_push_out_somebody_elses(engine, emulator):
    engine.up(spec=spec())
    emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET ALIAS = canary")
    engine.up(spec=spec(), alias="production")
    assert [version.alias for version in emulator.agent(NAME).versions] == ["CANARY", "PRODUCTION"]


@pytest.mark.parametrize(
    ("shown", "created_as", "versions"), [(True, "one", 1), (True, "stale", 2), (False, "stale", 2)]
)
def test_an_alias_never_points_at_an_adopted_version_that_may_be_stale(engine, emulator, shown, created_as, versions):
    emulator.script.readings = Readings(shows_version_specs=shown)
    create_by_hand(emulator, created_as)
    edit_live(emulator, "one")
    engine.up(spec=spec("one"), settings={"adopt": ["helper"]})
    engine.up(spec=spec("one"), alias="production")
    agent = emulator.agent(NAME)
    assert '"one"' in agent.version("PRODUCTION").spec
    assert len(agent.versions) == versions
