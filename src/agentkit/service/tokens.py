"""Bearer tokens. A secret is returned once, at creation, and only its hash is stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import bindparam, select

from agentkit.errors import AgentkitError
from agentkit.service.principals import NotFoundError, Principal
from agentkit.store.database import Database
from agentkit.store.tables.service import tokens

# Account names cannot contain a colon, so a prefixed owner never collides with a local account.
TEAM_PREFIX = "team:"
_USER_NAME_PATTERN = re.compile(r"\w[\w.@+-]{0,63}")
_TOKEN_COLUMNS = [column for column in tokens.c if column.name != "digest"]
_SELECT_BY_DIGEST = select(*_TOKEN_COLUMNS).where(tokens.c.digest == bindparam("digest"))


@dataclass(frozen=True)
class Token:
    id: str
    owner: str
    tools: Sequence[str]
    created: datetime
    expires: datetime | None = None
    revoked: datetime | None = None

    @property
    def user(self) -> str:
        return self.owner.removeprefix(TEAM_PREFIX)

    @property
    def status(self) -> str:
        if self.revoked:
            return "revoked"
        return "expired" if self.expires and self.expires <= datetime.now(UTC) else "active"


def create_token(
    db: Database,
    user: str,
    tools: Sequence[str],
    lifetime_days: int | None = None,
    *,
    is_local_account: bool = False,
) -> tuple[Token, str]:
    """Create a token for `user` and return it with its secret.

    Args:
        lifetime_days: Days until expiry. None creates a token that does not expire.
        is_local_account: Authenticate as the local account named `user`, sharing its data.
    """
    if not _USER_NAME_PATTERN.fullmatch(user):
        raise AgentkitError(
            f"Invalid user name {user[:80]!r}. Use 1 to 64 letters, digits or . _ @ + - characters."
        )
    now, id = datetime.now(UTC), secrets.token_hex(4)
    owner = user if is_local_account else TEAM_PREFIX + user
    token = Token(
        id,
        owner,
        sorted(set(tools)),
        now,
        now + timedelta(lifetime_days) if lifetime_days else None,
    )
    secret = f"ak_{id}_{secrets.token_urlsafe(32)}"
    with db.begin_transaction() as connection:
        connection.execute(tokens.insert(), vars(token) | {"digest": _hash_secret(secret)})
    return token, secret


def authenticate_token(db: Database, secret: str) -> Principal | None:
    with db.open_connection() as connection:
        row = connection.execute(_SELECT_BY_DIGEST, {"digest": _hash_secret(secret)}).first()
    if row and (token := Token(*row)).status == "active":
        return Principal(token.owner, token.id, token.tools)
    return None


def list_tokens(db: Database) -> list[Token]:
    with db.open_connection() as connection:
        return [
            Token(*row) for row in connection.execute(select(*_TOKEN_COLUMNS).order_by("created"))
        ]


def revoke_tokens(db: Database, identifier: str) -> list[Token]:
    """Revoke and return the tokens that match `identifier`: a token id, secret or user name."""
    principal = authenticate_token(db, identifier)
    id = principal.token_id if principal else identifier
    matching_tokens = [
        token for token in list_tokens(db) if id in (token.id, token.user, token.owner)
    ]
    if not matching_tokens:
        raise NotFoundError("No token or user matches the argument. Run `agentkit token list`.")
    conditions = (
        tokens.c.id.in_([token.id for token in matching_tokens]),
        tokens.c.revoked.is_(None),
    )
    with db.begin_transaction() as connection:
        connection.execute(tokens.update().where(*conditions).values(revoked=datetime.now(UTC)))
    return matching_tokens


def _hash_secret(secret: str) -> str:
    # The secret is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
