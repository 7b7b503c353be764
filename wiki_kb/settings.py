"""Settings: from flags, then the environment, then `.env` in the working folder."""

import io
import logging
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError
from rapidfuzz import fuzz, process

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.frontmatter import split_names

logger = logging.getLogger(__name__)
CommaList = Annotated[tuple[str, ...], BeforeValidator(lambda v: split_names(v) if isinstance(v, str) else v)]
_VARIABLE_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_ONLY_A_COMMENT = re.compile(r"\A[^=]*=[ \t]+#")
_MISSPELT_SCORE = 85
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


def _absolute(path: Path) -> Path:
    if re.search(r"[\x00-\x1f]", str(path)):
        raise ValueError("it holds a control character; put a path with backslashes in 'single quotes'")
    try:
        return path.expanduser().resolve()
    except UnicodeEncodeError:
        raise ValueError("this system's locale cannot spell the path; set LC_ALL=C.UTF-8") from None
    except RuntimeError:
        raise ValueError("its ~ names no home folder; write the whole path") from None


Location = Annotated[Path, AfterValidator(_absolute)]
FileNames = Annotated[Literal["slug", "title"], BeforeValidator(str.lower)]
Level = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True)

    root: Location = Field(default=Path("~/wiki"), alias="WIKI_ROOT")
    exclude: CommaList = Field(default=(), alias="WIKI_EXCLUDE")
    require_existing: bool = Field(default=False, alias="WIKI_REQUIRE_EXISTING")
    sync: bool = Field(default=False, alias="WIKI_SYNC")
    sync_seconds: float = Field(default=30, ge=1, allow_inf_nan=False, alias="WIKI_SYNC_SECONDS")
    file_names: FileNames = Field(default="slug", alias="WIKI_FILE_NAMES")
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
    public_url: str = Field(default="", alias="MCP_PUBLIC_URL")
    published_at: str = Field(default="", alias="MCP_PUBLISHED_AT")
    allowed_hosts: CommaList = Field(default=(), alias="MCP_ALLOWED_HOSTS")
    providers_file: Location = Field(default=Path("~/.config/wiki-kb/settings.json"), alias="WIKI_PROVIDERS_FILE")
    agent_steps: int = Field(default=100, ge=1, alias="WIKI_AGENT_STEPS")
    agent_seconds: float = Field(default=1800, gt=0, allow_inf_nan=False, alias="WIKI_AGENT_SECONDS")
    agent_concurrency: int = Field(default=4, ge=1, le=32, alias="WIKI_AGENT_CONCURRENCY")
    log_file: Location | None = Field(default=None, alias="WIKI_LOG_FILE")
    log_level: Level = Field(default="INFO", alias="WIKI_LOG_LEVEL")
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
        value = line.value or ""
        # In a guessed code page, any character beyond ASCII may be wrong.
        garbled = file.problem and ("\ufffd" in value if file.encoding.startswith("utf-") else not value.isascii())
        if line.error or garbled or (line.key and (line.value is None or not _VARIABLE_NAME.fullmatch(line.key))):
            typed = line.original.string
            number = line.original.line + typed[: len(typed) - len(typed.lstrip())].count("\n")
            raise InvalidInputError(f"Line {number} of {path.resolve()} is not of the form NAME=value, in UTF-8.")
        # An empty value means "not given", so a leftover `MCP_API_KEY=` never cancels the real one.
        if line.key and line.value and not _ONLY_A_COMMENT.search(line.original.string):
            values[line.key.upper()] = line.value
    _warn_of_misspellings(values, path)
    return values


def _warn_of_misspellings(values: dict[str, str], path: Path) -> None:
    known = [str(field.alias) for field in Settings.model_fields.values()]
    for name in sorted(values.keys() - known):
        if near := process.extractOne(name, known, scorer=fuzz.ratio, score_cutoff=_MISSPELT_SCORE):
            logger.warning(
                "%s in %s is not a setting, and has no effect. Did you mean %s?", name, path.resolve(), near[0]
            )
