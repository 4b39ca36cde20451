"""Released and held slides, their deliveries, and hooks that wait with the messages."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("notifications", sa.Column("topic", sa.String(), nullable=True))
    op.add_column("notifications", sa.Column("details", sa.JSON(), nullable=True))
    op.add_column("slides", sa.Column("gate", sa.String(), nullable=True))
    op.add_column("slides", sa.Column("changed_at", sa.DateTime(), nullable=True))
    _index("slides", "gate")
    changed = sa.text("changed_at IS NOT NULL")
    op.create_index(
        "ix_slides_changed_at",
        "slides",
        ["changed_at"],
        sqlite_where=changed,
        postgresql_where=changed,
    )
    _table_of_scans(
        "events",
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("destination", sa.String(), nullable=True),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    _index("events", "kind", "at")
    _table_of_scans(
        "deliveries",
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("gate", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("name", sa.LargeBinary(), nullable=True),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("cause", sa.String(), nullable=True),
        sa.Column("queued_at", sa.DateTime(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.Column("delivered_at", sa.DateTime(), nullable=True),
    )
    _index("deliveries", "destination", "state")
    _index("deliveries", "destination", "name")
    op.create_table(
        "destinations",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("gate", sa.String(), nullable=False),
        sa.Column("added_at", sa.DateTime(), nullable=False),
        sa.Column("in_use", sa.Boolean(), nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("mount_point", sa.LargeBinary(), nullable=True),
        sa.Column("fault", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_destinations")),
    )
    op.execute(
        "UPDATE slides SET gate = CASE"
        " WHEN rescanned_as IS NOT NULL OR decision = 'rescan' THEN 'held'"
        " WHEN decision = 'accept' THEN 'released'"
        " WHEN verdict IS NULL OR verdict != 'pass' THEN 'held'"
        " WHEN verification = 'verified' THEN 'released' END "
        "WHERE finished_at IS NOT NULL"
    )
    # With its event in the past, an archive is news to no destination and no plugin.
    op.execute(
        "INSERT INTO events (slide_id, result_id, kind, note, at) "
        "SELECT slides.id, results.id, gate, 'This was before releases were recorded.', recorded_at"
        " FROM slides JOIN results ON results.slide_id = slides.id"
        " WHERE is_current AND gate IS NOT NULL"
    )


def _table_of_scans(name: str, *columns: sa.schema.SchemaItem) -> None:
    owners = {"slide_id": "slides.id", "result_id": "results.id"}
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(column, sa.Integer(), nullable=False) for column in owners),
        *columns,
        *(
            sa.ForeignKeyConstraint(
                [column], [owner], name=op.f(f"fk_{name}_{column}"), ondelete="CASCADE"
            )
            for column, owner in owners.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
        sqlite_autoincrement=True,
    )
    for column in owners:
        _index(name, column)


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, list(columns))
