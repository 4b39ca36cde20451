"""What all tables have in common."""

from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    ColumnElement,
    DateTime,
    Double,
    ForeignKey,
    MetaData,
    SQLColumnExpression,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

# An id is never given twice, because messages and links carry it.
FRESH_IDS = {"sqlite_autoincrement": True}


def now() -> datetime:
    return datetime.now(UTC)


def is_due(due_at: SQLColumnExpression[Any], longest_pause: timedelta) -> ColumnElement[bool]:
    """What is due later than any pause was put off by a clock that has since been set back."""
    return (due_at <= now()) | (due_at > now() + longest_pause)


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, float: Double, dict[str, Any]: JSON}


def owned_by(table: str, **options: Any) -> Mapped[int]:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)
