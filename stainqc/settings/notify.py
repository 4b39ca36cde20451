"""The `[notify]` table."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, SecretStr

from .table import Table, split_words

Ending = Literal["pass", "review", "rescan", "damaged", "unsupported", "failed"]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class NotifySettings(Table):
    urls: Annotated[tuple[SecretStr, ...], BeforeValidator(_listed)] = ()
    """Apprise URLs of webhooks, mailboxes and chat rooms."""
    on: Annotated[tuple[Ending, ...], BeforeValidator(split_words)] = (
        "review",
        "rescan",
        "damaged",
        "unsupported",
        "failed",
    )
    """The verdicts and states that are announced."""
    with_names: bool = False
    """Adds the file's name, which can identify a patient, and the reasons."""
