"""Settings: from flags, then the environment, then `.env` in the working folder."""

import io
import os
import re
from pathlib import Path
from typing import Annotated, Any

from dotenv.parser import parse_stream
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.frontmatter import split_names

CommaList = Annotated[tuple[str, ...], BeforeValidator(lambda v: split_names(v) if isinstance(v, str) else v)]
_VARIABLE_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_NAMED_KEY = re.compile(r"([^:]*[^:\s])\s*:\s*(\S+?)\s*:\s*(read|write)", re.IGNORECASE)
_RUN_TOGETHER = re.compile(r":(?:read|write)\W", re.IGNORECASE)


class NamedKey(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    secret: SecretStr
    may_write: bool


def _named_keys(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    keys: list[NamedKey] = []
    for number, entry in enumerate(filter(None, map(str.strip, re.split(r"[,\n]", value))), 1):
        if not (match := _NAMED_KEY.fullmatch(entry)) or _RUN_TOGETHER.search(f":{match[2]}"):
            raise ValueError(f"entry {number} is not name:key:read or name:key:write; put commas between entries")
        keys.append(NamedKey(name=match[1], secret=SecretStr(match[2]), may_write=match[3].lower() == "write"))
    if not keys:
        raise ValueError("it holds no entry; write name:key:read or name:key:write")
    return keys


def _home_expanded(path: Path) -> Path:
    try:
        return path.expanduser().resolve()
    except RuntimeError:
        raise ValueError("its ~ names no home folder; write the whole path") from None


Location = Annotated[Path, AfterValidator(_home_expanded)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True)

    root: Location = Field(default=Path("~/wiki"), alias="WIKI_ROOT")
    exclude: CommaList = Field(default=(), alias="WIKI_EXCLUDE")
    people_writable: bool = Field(default=False, alias="WIKI_PEOPLE_WRITABLE")
    languages: CommaList = Field(default=("en",), alias="WIKI_LANGUAGES")
    disabled_rules: CommaList = Field(default=(), alias="WIKI_DISABLED_RULES")
    embedding_model: str = Field(default="", alias="WIKI_EMBEDDING_MODEL")
    openviking_endpoint: str = Field(default="", alias="OPENVIKING_ENDPOINT")
    openviking_host: str = Field(default="", alias="OPENVIKING_HOST")
    openviking_port: int = Field(default=1933, ge=1, le=65535, alias="OPENVIKING_PORT")
    openviking_api_key: SecretStr = Field(default=SecretStr(""), alias="OPENVIKING_API_KEY")
    openviking_account: str = Field(default="hermes", alias="OPENVIKING_ACCOUNT")
    openviking_user: str = Field(default="default", alias="OPENVIKING_USER")
    host: str = Field(default="127.0.0.1", alias="MCP_HOST")
    port: int = Field(default=8764, ge=0, le=65535, alias="MCP_PORT")
    api_key: SecretStr = Field(default=SecretStr(""), alias="MCP_API_KEY")
    api_keys: Annotated[tuple[NamedKey, ...], BeforeValidator(_named_keys)] = Field(default=(), alias="MCP_API_KEYS")
    allowed_hosts: CommaList = Field(default=(), alias="MCP_ALLOWED_HOSTS")
    backup_folder: Location | None = Field(default=None, alias="WIKI_BACKUP_DIR")
    backups_kept: int = Field(default=10, ge=1, alias="MAX_BACKUPS")
    notion_api_key: SecretStr = Field(default=SecretStr(""), alias="NOTION_API_KEY")
    notion_entity_database: str = Field(default="", alias="NOTION_DB_ENTITY")
    notion_concept_database: str = Field(default="", alias="NOTION_DB_CONCEPT")


def load_settings(**flags: Any) -> Settings:
    """`flags` go by field name. None, like an empty variable, means "not given"."""
    values: dict[str, Any] = {}
    for source in (_read_env_file(Path(".env")), os.environ):
        values.update({name: value.strip() for name, value in source.items() if value.strip()})
    values.update({str(Settings.model_fields[name].alias): v for name, v in flags.items() if v not in (None, "")})
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # The values stay out of the message, since one may be a key.
        faults = "; ".join(f"{f['loc'][0]}: {f['msg'].removeprefix('Value error, ')}" for f in error.errors())
        raise InvalidInputError(f"A setting is wrong. {faults}.") from None


def _read_env_file(path: Path) -> dict[str, str]:
    """A line that cannot be read is an error: skipping it could start the server without its key."""
    if not path.is_file():
        return {}
    try:
        file = decode(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path.resolve()}: {error.strerror}.") from None
    values = {}
    for line in parse_stream(io.StringIO(file.text)):
        garbled = file.problem and "\ufffd" in (line.value or "")
        if line.error or garbled or (line.key and (line.value is None or not _VARIABLE_NAME.fullmatch(line.key))):
            typed = line.original.string
            number = line.original.line + typed[: len(typed) - len(typed.lstrip())].count("\n")
            raise InvalidInputError(f"Line {number} of {path.resolve()} is not of the form NAME=value, in UTF-8.")
        if line.key:
            values[line.key.upper()] = line.value or ""
    return values
