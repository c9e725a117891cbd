"""Stand-ins for three trainers: each reads its exported files, groups them and calls a reward as the real one does."""

import hashlib
import importlib
import io
import json
import sys
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import torch
from PIL import Image

THREADS = 8


class Row(NamedTuple):
    prompt: str
    picture: Image.Image
    level: str
    group: object
    passed_on: Any


class PointwiseRewardModel(ABC):
    use_tensor_inputs = False

    def __init__(self, config, accelerator):
        self.config, self.accelerator = config, accelerator

    @abstractmethod
    def __call__(self, prompt, image=None, video=None, condition_images=None, **kwargs): ...


@dataclass
class RewardModelOutput:
    rewards: Any
    extra_info: dict | None = None


def multi_score(device, score_dict, table=None):
    table = {"brightness": lambda: lambda images, *_: (images.flatten(1).mean(1).tolist(), {}), **(table or {})}
    made = {name: table[name](*[device] * ("device" in table[name].__code__.co_varnames)) for name in score_dict}

    def score(images, prompts, metadata, ref_images=None, only_strict=True):
        details = {name: function(images, prompts, metadata)[0] for name, function in made.items()}
        weighted = [[score_dict[name] * value for value in values] for name, values in details.items()]
        return details | {"avg": [sum(parts) for parts in zip(*weighted, strict=True)]}, {}

    return score


def install(modules=sys.modules):
    """The parts of the trainers' packages that the adapters import."""
    contents = {
        "flow_factory": {},
        "flow_factory.rewards": {},
        "flow_factory.rewards.abc": {
            "PointwiseRewardModel": PointwiseRewardModel,
            "RewardModelOutput": RewardModelOutput,
        },
        "flow_grpo": {},
        "flow_grpo.rewards": {"multi_score": multi_score},
    }
    for name, members in contents.items():
        modules[name] = ModuleType(name)
        vars(modules[name]).update(members)
    modules["flow_grpo"].rewards = modules["flow_grpo.rewards"]


def _lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _in_threads(call, rows, clips, batch_size):
    """`call` gives a batch's rewards and its logs."""
    starts = range(0, len(rows), batch_size)
    with ThreadPoolExecutor(THREADS) as pool:
        results = list(pool.map(lambda at: call(rows[at : at + batch_size], clips[at : at + batch_size]), starts))
    logs = {name: [value for _, part in results for value in part[name]] for name in results[0][1]}
    return [reward for rewards, _ in results for reward in rewards], logs


class FlowFactory:
    name = "flow_factory"

    def __init__(self, **settings):
        model = importlib.import_module("vrbench.training.adapters.flow_factory").Referee
        self.model = model(config=SimpleNamespace(name="vrbench", batch_size=2, **settings), accelerator=None)
        assert isinstance(self.model, PointwiseRewardModel) and self.model.use_tensor_inputs

    @staticmethod
    def read(folder, split):
        for line in _lines(folder / f"{split}.jsonl"):
            prompt, picture = line.pop("prompt"), Image.open(folder / "images" / line.pop("image")).convert("RGB")
            thumbnail = picture.copy()
            thumbnail.thumbnail((32, 32))
            group = prompt, hashlib.sha256(thumbnail.tobytes()).digest()
            yield Row(prompt, picture, line["level"], group, json.dumps(line))

    def score(self, rows, samples):
        def call(rows, samples):
            output = self.model(
                prompt=[row.prompt for row in rows],
                condition_images=[[row.picture] for row in rows],
                metadata=[row.passed_on for row in rows],
                **{"video" if samples[0].ndim == 4 else "image": [sample / 255 for sample in samples]},
            )
            return torch.as_tensor(output.rewards, dtype=torch.float32).tolist(), output.extra_info

        return _in_threads(call, rows, samples, self.model.config.batch_size)


class FlowGrpo:
    name = "flow_grpo"

    def __init__(self, **settings):
        importlib.import_module("vrbench.training.adapters.flow_grpo").register(**settings)
        self.function = sys.modules["flow_grpo.rewards"].multi_score(torch.device("cpu"), {"vrbench": 1.0})

    @staticmethod
    def read(folder, split):
        for line in _lines(folder / f"{split}_metadata.jsonl"):
            # Harsher than any tokenizer: a few words, with no case or punctuation.
            group = "".join(filter(str.isalnum, "".join(line["prompt"].lower().split()[:4])))
            yield Row(line["prompt"], Image.open(folder / line["image"]).convert("RGB"), line["level"], group, line)

    def score(self, rows, samples):
        def call(rows, samples):
            prompts, metadata = [row.prompt for row in rows], [row.passed_on for row in rows]
            details, _ = self.function(torch.stack(samples) / 255, prompts, metadata, only_strict=True)
            details = {name: torch.as_tensor(values).float().tolist() for name, values in details.items()}
            assert details.pop("vrbench") == details["avg"]
            return details.pop("avg"), {name.removeprefix("vrbench_"): values for name, values in details.items()}

        return _in_threads(call, rows, samples, 2)


class Verl:
    name = "verl"

    def __init__(self, **settings):
        self.function = partial(importlib.import_module("vrbench.training.adapters.verl").compute_score, **settings)

    @staticmethod
    def read(folder, split):
        import pyarrow.parquet as pq

        for number, line in enumerate(pq.read_table(folder / f"{split}.parquet").to_pylist()):
            (message,), (image,) = line["prompt"], line["images"]
            before, prompt = message["content"].split("<image>")
            assert (message["role"], before) == ("user", "")
            picture = Image.open(io.BytesIO(image["bytes"])).convert("RGB")
            yield Row(prompt, picture, line["extra_info"]["level"], (split, number), line)

    def score(self, rows, samples):
        def call(rows, samples):
            line = rows[0].passed_on
            result = self.function(
                data_source=line["data_source"],
                solution_image=samples[0],
                ground_truth=line["reward_model"]["ground_truth"],
                extra_info=line["extra_info"] | {"num_turns": None, "rollout_reward_scores": {}},
                reward_router_address=None,
            )
            assert all(type(value) is float for value in result.values())
            return [result.pop("score")], {name: [value] for name, value in result.items()}

        return _in_threads(call, rows, samples, 1)


TRAINERS = FlowFactory, FlowGrpo, Verl
