"""Providers and the model pool, kept in Dendrite's settings.json format."""

import logging
import os
import secrets
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_serializer, model_validator

from wiki_kb.errors import InvalidInputError, StorageError
from wiki_kb.formats.encoding import decode
from wiki_kb.settings import Settings
from wiki_kb.storage import disk

logger = logging.getLogger(__name__)


class ProviderType(NamedTuple):
    protocol: Literal["openai", "anthropic"]
    base_url: str = ""
    usual_model: str = ""


PROVIDER_TYPES = {
    "custom": ProviderType("openai"),
    "anthropic": ProviderType("anthropic"),
    "minimax": ProviderType("anthropic", "https://api.minimaxi.com/anthropic", "MiniMax-M2.7"),
    "mimo": ProviderType("anthropic", "https://token-plan-cn.xiaomimimo.com/anthropic", "mimo-v2.5-pro"),
    "sensenova": ProviderType("anthropic", "https://token.sensenova.cn", "sensenova-6.7-flash-lite"),
}


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow", str_strip_whitespace=True, hide_input_in_errors=True)


class Provider(_Record):
    id: str = Field(default_factory=lambda: f"prov-{secrets.token_hex(8)}", min_length=1)
    display_name: str = ""
    provider_type: str
    api_key: SecretStr = SecretStr("")
    base_url: str = ""

    @property
    def name(self) -> str:
        return self.display_name or self.id

    @property
    def address(self) -> str:
        return self.base_url or PROVIDER_TYPES[self.provider_type].base_url

    @property
    def key(self) -> str:
        return self.api_key.get_secret_value().strip()

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.provider_type not in PROVIDER_TYPES:
            raise ValueError(f"provider_type must be one of {', '.join(PROVIDER_TYPES)} (custom is OpenAI-compatible)")
        url = urlsplit(self.address)
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or not self.address.isprintable():
            raise ValueError("base_url must be an address that starts with http:// or https://")
        if not (self.key.isascii() and self.key.isprintable()):
            raise ValueError("api_key holds a line break or a character that is not ASCII")
        return self

    @field_serializer("api_key", when_used="json")
    def _key_as_typed(self, key: SecretStr) -> str:
        return key.get_secret_value()


class PoolEntry(_Record):
    provider_id: str
    model: str = Field(min_length=1)


class Providers(_Record):
    providers: list[Provider] = []
    pool: list[PoolEntry] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [provider.id for provider in self.providers]
        if len(set(ids)) < len(ids):
            raise ValueError("two providers have the same id")
        for number, entry in enumerate(self.pool):
            if entry.provider_id not in ids:
                raise ValueError(f"pool.{number}.provider_id is not the id of a provider")
        return self

    def provider_of(self, entry: PoolEntry) -> Provider:
        return next(provider for provider in self.providers if provider.id == entry.provider_id)

    def without_keys(self, text: str) -> str:
        """Some providers quote the key in their errors."""
        for key in sorted(filter(None, (provider.key for provider in self.providers)), key=len, reverse=True):
            text = text.replace(key, "[key]")
        return text


def faults(error: ValidationError) -> str:
    """What is wrong, without the values, since one may be a key."""

    def described(fault: Any) -> str:
        return ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))))

    return "; ".join(map(described, error.errors()[:5]))


def _file(settings: Settings) -> Path:
    path = settings.providers_file
    if path.is_relative_to(settings.root):
        raise InvalidInputError(
            f"{path} is inside the wiki, where git could record its keys. Set WIKI_PROVIDERS_FILE to a path outside it."
        )
    return path


def load_providers(settings: Settings) -> Providers:
    path = _file(settings)
    try:
        providers = Providers.model_validate_json(decode(path.read_bytes()).text)
    except FileNotFoundError:
        return Providers()
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        raise InvalidInputError(f"{path} is wrong: {faults(error)}.") from None
    if sys.platform != "win32" and path.stat().st_mode & 0o077:
        try:
            path.chmod(0o600)
        except OSError:
            logger.warning("Other users can read the keys in %s. Set its mode to 0600.", path)
    return providers


def save_providers(settings: Settings, providers: Providers) -> None:
    path = _file(settings)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            disk.write(draft, providers.model_dump_json(indent=2).encode() + b"\n", mode=0o600, exclusive=True)
            disk.sync([draft])
            disk.replace(draft, path)
        finally:
            disk.remove(draft)
    except OSError as error:
        raise StorageError(f"Cannot save {path}: {error.strerror}.") from None


def require_providers(settings: Settings) -> Providers:
    providers = load_providers(settings)
    if not providers.pool:
        raise InvalidInputError(
            "There is no model provider. Add one, and a model to the pool: press S in `wiki-kb tui`, or write "
            f"{settings.providers_file} as "
            '{"providers": [{"id": "local", "provider_type": "custom", "base_url": "http://localhost:11434/v1", '
            '"api_key": ""}], "pool": [{"provider_id": "local", "model": "NAME"}]}.'
        )
    return providers
