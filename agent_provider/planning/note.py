"""The note: a label in a version's comment that says what the version holds, and how it came to be."""

from dataclasses import dataclass
from enum import StrEnum

from agent_provider.planning import labels

_UNNAMED = "kept"


class Origin(StrEnum):
    RELEASE = "release"
    # An earlier spec, put back because a release failed.
    UNDO = "undo"
    ROLLBACK = "rollback"
    # What an agent was serving from LIVE when it was taken over.
    FOUND = "found"
    # Somebody's unpublished edit, which we kept so as not to lose it.
    DRAFT = "draft"


class Progress(StrEnum):
    """Every version is committed as unfinished, since only reading it back shows that it holds our spec."""

    UNFINISHED = "unfinished"
    FINISHED = "finished"
    UNDONE = "undone"


@dataclass(frozen=True)
class Note:
    origin: Origin
    # Empty for a draft, and for a spec that could not be read.
    spec_id: str = ""
    progress: Progress = Progress.UNFINISHED
    # The digest of the spec as the account shows it, if the account respells it.
    shown: str = ""
    stack: str = ""
    stack_name: str = ""
    commit: str = ""
    dirty: bool = False
    by: str = ""
    tests: str = ""
    # An undo or a rollback copied a spec that no release had written.
    hand_made: bool = False
    # The version that was served before this one. A release says it only if that was not the newest.
    left: int = 0
    # For a rollback: the spec that it left, and the version whose spec it serves again.
    left_spec_id: str = ""
    restored: int = 0

    def is_finished(self, origin: Origin) -> bool:
        return self.origin == origin and self.progress == Progress.FINISHED

    @property
    def label(self) -> str:
        """Under 500 bytes, whatever the names."""
        return labels.write(
            {
                self.origin: self.spec_id or _UNNAMED,
                "state": self.progress,
                "shown": self.shown,
                "id": self.stack,
                "name": self.stack_name,
                "commit": self.commit[:12],
                "dirty": "yes" if self.dirty else "",
                "by": labels.shortened(self.by, 48),
                "tests": labels.shortened(self.tests, 60),
                "from": str(self.left or ""),
                "of": self.left_spec_id,
                "edit": "yes" if self.hand_made else "",
                "to": str(self.restored or ""),
            }
        )


def read_note(comment: str) -> Note | None:
    fields = labels.read(comment, list(Origin))
    # Format 1 has the spec's id and nothing else.
    if fields is None or fields.setdefault("state", Progress.FINISHED) not in list(Progress):
        return None

    def number(key: str) -> int:
        return int(fields[key]) if fields.get(key, "").isdecimal() else 0

    origin = Origin(next(iter(fields)))
    return Note(
        origin=origin,
        spec_id="" if fields[origin] == _UNNAMED else fields[origin],
        progress=Progress(fields["state"]),
        shown=fields.get("shown", ""),
        stack=fields.get("id", ""),
        stack_name=fields.get("name", ""),
        commit=fields.get("commit", ""),
        dirty="dirty" in fields,
        by=fields.get("by", ""),
        tests=fields.get("tests", ""),
        hand_made="edit" in fields,
        left=number("from"),
        left_spec_id=fields.get("of", ""),
        restored=number("to"),
    )


def with_note(comment: str, note: Note) -> str:
    return labels.put(comment, list(Origin), note.label)


def without_labels(comment: str) -> str:
    """What a person wrote in a version's comment."""
    return labels.remove(labels.remove(comment, list(Origin)), ["stack"]).strip()
