"""The files' views on scratch copies, for the commands that test the files as they are."""

from collections.abc import Mapping, Sequence

from agent_provider.definition.names import Name
from agent_provider.errors import AgentError
from agent_provider.loading.loaded_view import LoadedView
from agent_provider.snowflake import views
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once, together
from agent_provider.snowflake.views import Found
from agent_provider.views.scratch import Scratch, ScratchViews


def beside_real(account: Account, scratch: ScratchViews, loaded: LoadedView) -> tuple[Scratch, Found | None]:
    """A copy of the file's view, and the real one."""
    try:
        return together(lambda: scratch.make(loaded.view), lambda: views.look(account, loaded.view.name))
    except views.WriteRefused as error:
        raise AgentError(f"{loaded.place.path}: {error}") from None


def stand_ins(
    account: Account, scratch: ScratchViews, files: Sequence[LoadedView], roles: Mapping[Name, set[str]]
) -> dict[Name, Name]:
    """A copy for each view that is not as its file says. `roles` are those that will ask on each view."""

    def stand_in(loaded: LoadedView) -> tuple[Name, Name]:
        view, (copy, real) = loaded.view, beside_real(account, scratch, loaded)
        if real and real.fingerprint == copy.fingerprint and view.grants <= real.grants:
            return view.name, view.name
        if roles[view.name] - {account.identity.role}:
            scratch.share(copy, view.grants.union(real.grants if real else ()))
        return view.name, copy.name

    scratch.sweep(each.view.name for each in files)
    return {view: copy for view, copy in map_at_once(stand_in, files) if copy != view}
