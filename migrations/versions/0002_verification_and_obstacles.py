"""Verified tiles, work that waits for the machine, and the folder that a database belongs to."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("slides", sa.Column("verification", sa.String(), nullable=True))
    op.add_column("slides", sa.Column("checked_stamp", sa.String(), nullable=True))
    op.add_column("slides", sa.Column("obstacle", sa.String(), nullable=True))
    op.add_column("sources", sa.Column("place", sa.JSON(), nullable=True))
    op.add_column("results", sa.Column("content", sa.String(), nullable=True))
    op.add_column("notifications", sa.Column("standing", sa.String(), nullable=True))
    # An upgrade must not set a daemon reading a whole archive. `run` verifies these slides.
    op.execute(
        "UPDATE slides SET verification = 'skipped', checked_stamp = stamp "
        "WHERE finished_at IS NOT NULL"
    )
    op.create_index(op.f("ix_slides_verification_due_at"), "slides", ["verification", "due_at"])
    held_up = sa.text("obstacle IS NOT NULL")
    op.create_index(
        "ix_slides_obstacle", "slides", ["obstacle"], sqlite_where=held_up, postgresql_where=held_up
    )
    op.create_table(
        "results_folder",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("root", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_results_folder")),
    )
