"""The dialogs: help, and the settings for providers and the pool."""

from typing import ClassVar

from pydantic import ValidationError
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Label, Select, Static

from wiki_kb.agents.providers import PROVIDER_TYPES, PoolEntry, Provider, Providers, faults, save_providers
from wiki_kb.errors import WikiError
from wiki_kb.formats.frontmatter import split_names
from wiki_kb.settings import Settings
from wiki_kb.tui.panels import Choices, Scroll
from wiki_kb.tui.text import plain, printable

_HELP = """\
1 2 3 4 5    Go to a panel
j k          Down, up
g G          Top, bottom
ctrl+d u     A page down, up
l h          Open, close a group
f            Apply the selected diagnostic's fix

Tab          Next agent; the others keep working
i            Write to the agent
Enter        Send (ctrl+j starts a new line)
Esc          Leave the message box or a dialog
x            Stop the agent and its sub-agents

S            Providers and the model pool
t            Next theme
q            Quit"""
_TYPE_LABELS = {"custom": "custom (OpenAI-compatible, Ollama)", "anthropic": "anthropic (Anthropic-compatible)"}


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss", "Close")]

    def compose(self) -> ComposeResult:
        with Scroll(classes="dialog") as dialog:
            dialog.border_title = "Keys"
            yield Static(plain(_HELP))
        yield Footer()


class ProviderForm(ModalScreen[tuple[Provider, list[str]] | None]):
    """Returns the provider, and the models that it should have in the pool."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "accept", "Save"),
        Binding("escape", "dismiss", "Cancel"),
    ]
    AUTO_FOCUS = "#display_name"

    def __init__(self, provider: Provider | None, models: list[str]) -> None:
        super().__init__()
        self._provider = provider
        self._models = models

    def compose(self) -> ComposeResult:
        old = self._provider
        types = [(_TYPE_LABELS.get(name, name), name) for name in PROVIDER_TYPES]
        fields = {
            "Name": Input(printable(old.display_name) if old else "", id="display_name", compact=True),
            "Type": Select(types, value=old.provider_type if old else "custom", allow_blank=False, compact=True),
            "Address": Input(old.base_url if old else "", id="base_url", compact=True),
            "API key": Input(old.key if old else "", password=True, id="api_key", compact=True),
            "Models": Input(printable(", ".join(self._models)), id="models", compact=True),
        }
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Provider"
            for label, field in fields.items():
                yield Horizontal(Label(label), field, classes="field")
            yield Static(id="fault")
        yield Footer()

    def on_select_changed(self, event: Select.Changed) -> None:
        kind = PROVIDER_TYPES[str(event.value)]
        example = "such as http://localhost:11434" + ("/v1" if kind.protocol == "openai" else "")
        self.query_one("#base_url", Input).placeholder = kind.base_url or example
        usual = f", such as {kind.usual_model}" if kind.usual_model else ""
        self.query_one("#models", Input).placeholder = f"with commas between{usual}"

    def on_input_submitted(self) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        typed = {str(field.id): field.value for field in self.query(Input)}
        models = list(dict.fromkeys(filter(None, split_names(typed.pop("models")))))
        kept = self._provider.model_dump() if self._provider else {}
        try:
            provider = Provider.model_validate({**kept, **typed, "provider_type": self.query_one(Select).value})
        except ValidationError as error:
            self.query_one("#fault", Static).update(plain(faults(error), "$text-error"))
        else:
            self.dismiss((provider, models))


class SettingsDialog(ModalScreen[None]):
    """Each change is saved at once."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "add", "Add"),
        Binding("e", "edit", "Edit"),
        Binding("d", "delete", "Delete"),
        Binding("K", "move(-1)", "Earlier"),
        Binding("J", "move(1)", "Later"),
        Binding("tab", "app.focus_next", "Other list"),
        Binding("escape,q", "dismiss", "Close"),
    ]

    def __init__(self, settings: Settings, providers: Providers) -> None:
        super().__init__()
        self._settings = settings
        self._saved = providers
        self._providers, self._pool = Choices(id="providers"), Choices(id="pool")
        self._providers.border_title, self._pool.border_title = "Providers", "Model pool, tried in order"
        self._to_delete = ""

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Settings"
            yield self._providers
            yield self._pool
            yield Static(plain(str(self._settings.providers_file), "$text-muted"))
        yield Footer()

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        saved = self._saved
        self._providers.show([plain(f"{each.name}  {each.provider_type}  {each.address}") for each in saved.providers])
        self._pool.show([plain(f"{saved.provider_of(each).name} / {each.model}") for each in saved.pool])

    def _save(self, providers: list[Provider], pool: list[PoolEntry]) -> None:
        changed = self._saved.model_copy(update={"providers": providers, "pool": pool})
        try:
            save_providers(self._settings, changed)
            self._saved = changed
        except WikiError as error:
            self.notify(printable(str(error)), severity="error", markup=False)
        self._show()

    @property
    def _chosen(self) -> Provider | None:
        if self._pool.has_focus and self._pool.highlighted is not None:
            return self._saved.provider_of(self._saved.pool[self._pool.highlighted])
        return None if self._providers.highlighted is None else self._saved.providers[self._providers.highlighted]

    def action_add(self) -> None:
        self.app.push_screen(ProviderForm(None, []), self._accept)

    def action_edit(self) -> None:
        if provider := self._chosen:
            models = [entry.model for entry in self._saved.pool if entry.provider_id == provider.id]
            self.app.push_screen(ProviderForm(provider, models), self._accept)

    def on_option_list_option_selected(self) -> None:
        self.action_edit()

    def _accept(self, filled: tuple[Provider, list[str]] | None) -> None:
        if filled:
            provider, models = filled
            pool = [each for each in self._saved.pool if each.provider_id != provider.id or each.model in models]
            present = {each.model for each in pool if each.provider_id == provider.id}
            pool += [PoolEntry(provider_id=provider.id, model=model) for model in models if model not in present]
            self._save(
                list(({each.id: each for each in self._saved.providers} | {provider.id: provider}).values()), pool
            )

    def action_delete(self) -> None:
        providers, pool = self._saved.providers, self._saved.pool
        if self._pool.has_focus:
            self._save(providers, [each for number, each in enumerate(pool) if number != self._pool.highlighted])
        elif (provider := self._chosen) and self._to_delete != provider.id:
            self._to_delete = provider.id
            self.notify(printable(f"Press d again to delete {provider.name} and its key."), markup=False)
        elif provider:
            others = [each for each in providers if each is not provider]
            self._save(others, [each for each in pool if each.provider_id != provider.id])

    def action_move(self, step: int) -> None:
        pool, position = list(self._saved.pool), self._pool.highlighted
        if self._pool.has_focus and position is not None and 0 <= position + step < len(pool):
            pool.insert(position + step, pool.pop(position))
            self._pool.highlighted = position + step
            self._save(self._saved.providers, pool)
