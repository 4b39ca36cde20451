"""Alembic's entry point. stainqc hands it a connection that is already in a transaction."""

from alembic import context

from stainqc.store.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
