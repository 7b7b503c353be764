"""An embedding model in ONNX, from a folder or the Hugging Face hub. Importing this needs the `semantic` extra."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

# ONNX Runtime reports to Microsoft from the moment that it is loaded, unless it is told not to beforehand.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from wiki_kb.errors import InvalidInputError

Vector = NDArray[np.float32]

# Quantised weights come first: they are a quarter of the size, and faster on the processor of a NAS.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_SETTINGS = ("tokenizer.json", "config.json", "1_Pooling/config.json", "config_sentence_transformers.json")
_MOST_TOKENS = 384
# Each makes one vector from those of the tokens. The names, and their order, are those of sentence-transformers.
_POOLERS: dict[str, Callable[[Vector], Any]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, axis=0, weights=np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}


class Embedder:
    def __init__(self, name: str) -> None:
        folder = Path(name).expanduser()
        folder = folder if folder.is_dir() else _from_hub(name)
        if (weights := _weights_in(folder)) is None:
            raise InvalidInputError(f"{name} needs tokenizer.json and one of {', '.join(_WEIGHTS)}")
        config = _read(folder / "config.json")
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(min(_MOST_TOKENS, config.get("max_position_embeddings", _MOST_TOKENS)))
        self._tokenizer = tokenizer.compile()
        self._unknown = {key for key, token in self._tokenizer.added_tokens.items() if "unk" in token.content.lower()}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max((os.cpu_count() or 1) // 2, 1)  # The other half go on serving calls.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()  # Some Windows builds heed only this.
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._outputs = [entry.name for entry in self._session.get_outputs() if entry.name == "sentence_embedding"]
        # ONNX exports often leave out the files that say how a model is used, so its family decides.
        family = f"{Path(name).name} {config.get('_name_or_path', '')}".lower()
        self.pooling = _pooling_modes(_read(folder / "1_Pooling" / "config.json"), family)
        prompts = _read(folder / "config_sentence_transformers.json").get("prompts") or {}
        self._query_prompt = prompts.get("query") or ("query: " if "e5-" in family else "")
        self._passage_prompt = (
            prompts.get("document") or prompts.get("passage") or ("passage: " if "e5-" in family else "")
        )

    def query(self, text: str) -> Vector:
        return self._embed(self._query_prompt + text)

    def passage(self, text: str) -> Vector:
        return self._embed(self._passage_prompt + text)

    def known_share(self, text: str) -> float:
        """How much of a text is in the model's vocabulary. It is low for a language that the model does not know."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return sum(token not in self._unknown for token in ids) / max(len(ids), 1)

    def _embed(self, text: str) -> Vector:
        """One text at a time: quantised models scale by the batch, so a text's vector would depend on the others."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        feed["position_ids"] = np.arange(ids.size, dtype=np.int64)[np.newaxis]
        output = self._session.run(self._outputs or None, {name: feed[name] for name in self._inputs})[0][0]
        if output.ndim == 2:
            output = np.concatenate([_POOLERS[mode](output) for mode in self.pooling])
        return np.asarray(output / (np.linalg.norm(output) or 1.0), dtype=np.float32)


def _pooling_modes(config: dict[str, Any], family: str) -> list[str]:
    """Newer files name them in `pooling_mode`. Older ones have a flag for each, such as `pooling_mode_cls_token`."""
    named = config.get("pooling_mode") or [
        mode for mode in _POOLERS if any(config.get(f"pooling_mode_{mode}{end}") for end in ("", "_token", "_tokens"))
    ]
    modes = [named] if isinstance(named, str) else list(named)
    if unknown := [mode for mode in modes if mode not in _POOLERS]:
        raise InvalidInputError(f"its pooling mode {unknown[0]!r} is not one of {', '.join(_POOLERS)}")
    return modes or ["cls" if "bge-" in family else "mean"]


def _weights_in(folder: Path) -> Path | None:
    present = (folder / file for file in _WEIGHTS if (folder / file).is_file())
    return next(present, None) if (folder / "tokenizer.json").is_file() else None


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _from_hub(name: str) -> Path:
    """The network is used only until the model has been downloaded."""
    if name.startswith((".", "~")) or Path(name).is_absolute():
        raise InvalidInputError(f"there is no folder {name}")
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    cached = try_to_load_from_cache(name, "tokenizer.json")
    if isinstance(cached, str) and _weights_in(Path(cached).parent):
        return Path(cached).parent
    files = list_repo_files(name)
    weights = next((file for file in _WEIGHTS if file in files), None)
    if weights is None or "tokenizer.json" not in files:
        raise InvalidInputError(f"{name} has no ONNX weights with a tokenizer.json; choose an ONNX export of it")
    # The weights come last, so that a download which was cut short is not taken for a whole one.
    wanted = [file for file in (*_SETTINGS, f"{weights}_data", weights) if file in files]
    downloaded = {file: hf_hub_download(name, file) for file in wanted}
    return Path(downloaded["tokenizer.json"]).parent
