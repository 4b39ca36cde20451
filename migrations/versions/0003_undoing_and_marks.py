"""Decisions that can be undone, findings marked as wrong, and names as a search compares them."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("undone_at", sa.DateTime(), nullable=True))
    op.add_column("decisions", sa.Column("undone_by", sa.String(), nullable=True))
    op.add_column("decisions", sa.Column("stage", sa.String(), nullable=True))
    op.add_column("decisions", sa.Column("reason", sa.String(), nullable=True))
    op.add_column("slides", sa.Column("retried_at", sa.DateTime(), nullable=True))
    op.add_column("slides", sa.Column("search_key", sa.String(), nullable=True))
    connection = op.get_bind()
    keys = [
        {"id": slide, "key": unicodedata.normalize("NFKC", name).casefold()}
        for slide, name in connection.execute(sa.text("SELECT id, name FROM slides"))
    ]
    if keys:
        connection.execute(sa.text("UPDATE slides SET search_key = :key WHERE id = :id"), keys)
