import json
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrbench.questions.puzzles.parser import parse_published, read_plan

WORDS = ("up", "down", "left", "right")
EXAMPLE = json.dumps({"path": WORDS})
BEFORE = [
    "",
    "Let me see {the maze} [1, 2]. It's hard.\n",
    f"The form is {EXAMPLE}. So:\n",
    '<think>maybe {"path": ["left"]}</think>',
    'maybe {"path": ["left"]}</think>\n',
    '```json\n{"path": ["left", "left"]}\n```\nNo, wait. Final answer:\n',
    "<think>I never close this. ",
]
FORMS = [
    lambda plan: json.dumps({"path": plan}),
    lambda plan: f"```json\n{json.dumps({'path': plan}, indent=2)}\n```",
    lambda plan: "{" + json.dumps({"Path": plan}) + "}",
    lambda plan: str({"actions": plan}),
    lambda plan: json.dumps({"path": plan}).replace("]}", ",],}"),
    lambda plan: "\n" + json.dumps(plan),
    lambda plan: f"<answer>{json.dumps({'path': plan})}</answer>",
]
plans = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).filter(lambda plan: tuple(plan) != WORDS)


def parse(reply):
    return read_plan(reply, "path", WORDS, WORDS).plan


@given(plans, st.sampled_from(BEFORE), st.sampled_from(FORMS), st.sampled_from([str.upper, str.lower, str.title]))
def test_the_final_answer_is_found(plan, before, form, case):
    assert parse(before + form([case(word) for word in plan])) == plan


@pytest.mark.parametrize(
    ("reply", "plan"),
    [
        (f"You want {EXAMPLE}, but I can't see the picture.", None),
        (f'{EXAMPLE} Mine: {{"path": ["up", "do', None),
        ('{"path": ["up"]} No: {"path": [', None),
        ('{"path": ["up"]} No: {"path": null}', None),
        ('{"path": ["up"]} No: {"path": [[0, 1], [1, 1]]}', None),
        ('<think>Try {"path": ["up"]}, which hits a', None),
        ('<think>{"path": ["up"]}</think>I give up.', None),
        ("", None),
        (EXAMPLE, list(WORDS)),
        (f'{{"path": ["up"]}} as in {EXAMPLE}', ["up"]),
        ('{"path": ["up"]} since [left] is a wall.', ["up"]),
        ('{"path": ["up"], "avoid": ["left", "down"]}', ["up"]),
        ('{"path": ["up", "jump"]}', ["up", "jump"]),
        ('{"path": []}', []),
        ('{"path": [\n "up", // to [1, 2]\n "left" # goal [1, 1]\n]}', ["up", "left"]),
        ('> {"path": [\n>   "up",\n>   "left"\n> ]}', ["up", "left"]),
        ('Option 1: {"path": ["up"]} (valid)\nOption 2: {"path": ["down"]} (blocked)', ["up"]),
        ('{"path": ["up"]}\n❌ Incorrect: {"path": ["down"]}', ["up"]),
        ('{"path": ["down"]}\nWrong. Try this:\n{"path": ["up"]}', ["up"]),
        ('{"path": ["up"], "rejected": {"path": ["down"]}}', ["up"]),
        ("The path [up, left] avoids every wall, whereas [left, up] does not.", ["up", "left"]),
        ('{"path": "Up, left"}', ["up", "left"]),
        ('{"path": ["up", // first\n "left"]}', ["up", "left"]),
        ('{"actions": [{"action": "move", "direction": "up"}]}', ["up"]),
    ],
)
def test_replies(reply, plan):
    assert parse(reply) == plan


@given(st.lists(st.sampled_from([*"[]{}\"',: \n`", "path", "up", "<think>", "</think>", "\ud800"])).map("".join))
def test_any_text_gives_words_from_it_or_nothing(reply):
    assert all(word in reply for word in parse(reply) or ())
    assert parse_published(reply, "path", bool) is None or "path" in reply


@pytest.mark.parametrize("unit", ["[", "{", '"path": [', "<think>", "```", " ", '["up"] ', '{"path": "'])
def test_a_long_run_of_one_thing_does_not_hide_the_answer(unit):
    assert parse(unit * 10_000 + '\n{"path": ["down"]}') == ["down"]


@pytest.mark.parametrize(
    ("reply", "items"),
    [
        ('So {"path": ["UP", 3]}.', ["UP", 3]),
        ('```json\n{"path": ["up"]}\n``` ```{"path": ["down"]}```', ["up"]),
        ('["up"]', None),
        ('{{"path": ["up"]}}', None),
        ('{a} {"path": ["up"]}', None),
        ("[" * 100_000, None),
    ],
    ids=range(6),
)
def test_the_published_parser(reply, items):
    assert parse_published(reply, "path", lambda _: True) == items


def latex(plan):
    return ", ".join(rf"\text{{{word}}}" for word in plan)


def full_width(text):
    return text.translate(str.maketrans('{}[]:,"', "｛｝［］：，＂"))


# <G> is the answer and <X> another plan, as a bare list; <XO> is that as an object.
OPENINGS = [
    "",
    "Sure! The player is at [2, 3].\n",
    "[Analysis] Going <X> looks short. A wall is in the way. [Answer] ",
    "【Analysis】\nroute: <X>\n【Answer】\n",
    "<think>Final answer: <XO></think>\n",
    "Maybe <XO></think>",
    "<think>Maybe <XO>\n<answer>",
    "<XO>\nWait, that's wrong. Final answer: ",
    "Answer: <X>\nOops, that hits a wall. Let me redo it:\n",
    "<XO>\nHmm, let me reconsider.\n",
    "Path: <X>\nSince the wall is not passable, in the required format:\n",
    "The route <X> would hit the wall.\n\n",
    "## Reasoning\nI tried <XO> first.\n## Answer\n",
]
ANSWERS = [
    lambda plan: json.dumps({"path": plan}),
    lambda plan: f"```json\n{json.dumps({'path': plan}, indent=2)}\n```",
    lambda plan: json.dumps(
        {"why": "if I go left, or take another way, I lose", "path": plan, "steps": ["PlanReplay on"]}
    ),
    lambda plan: json.dumps(json.dumps({"path": plan}, indent=1)),
    lambda plan: full_width(json.dumps({"path": plan})),
    lambda plan: "答案：【" + "、".join(f"“{word}”" for word in plan) + "】",
    lambda plan: rf"$\boxed{{[{latex(plan)}]}}$",
    lambda plan: rf"\[ \boxed{{\left[ {latex(plan)} \right]}} \]",
    lambda plan: rf"\boxed{{{latex(plan)}}}",
    lambda plan: rf"\boxed{{\{{\text{{\"path\"}}: [{latex(plan)}]\}}}}",
    lambda plan: f"**Final answer:** {' → '.join(plan)}",
    lambda plan: f"<|begin_of_box|>{plan}<|end_of_box|>",
]
ENDINGS = [
    "",
    "\n</think>",
    "\nThis reaches the goal.",
    "\nNote that the shorter route: <X> would hit the wall.",
    "\nMy first answer <X> was wrong.",
    "\nActually, <XO> is blocked.",
    "\nAlternatively:\n```json\n<XO>\n```",
    "\nI chose it rather than <XO>.",
    "\nThe moves that I ruled out are:\n<X>",
    "\nA walker might take the path: <X>, and regret it.",
    "\nWait, let me check the first steps: <X>. Fine.",
    "\nIf the door were open, the route is <X>.",
]


def test_a_plan_is_found_in_any_prose():
    chance = Random(0)
    for opening, answer, ending in product(OPENINGS, ANSWERS, ENDINGS):
        plan, other = chance.choices(WORDS, k=chance.choice([1, 2, 5, 9])), chance.choices(WORDS, k=3)
        reply = (opening + "<G>" + ending).replace("<XO>", '{"path": <X>}').replace("<X>", json.dumps(other))
        reply = reply.replace("<G>", answer(plan)).replace("\n", chance.choice(["\n", "\r\n", "\n\n"]))
        assert parse(reply) == plan, reply


@pytest.mark.parametrize(
    ("reply", "plan", "several"),
    [
        ('{"path": ["up"]} Note that the shorter route: ["down","left"] would hit the wall.', ["up"], True),
        ('{"path": ["up"]} wait, final answer: ["down"]', ["down"], True),
        ('{"path": ["up"]} Actually, it should be [down, left].', ["down", "left"], True),
        ('{"path": ["up"]}\nThat hits a wall. Another route: [down, left]', ["down", "left"], True),
        ('{"path": ["up"]}\nA wall blocks it. The shortest path is [down, left].', ["down", "left"], True),
        ("The path is [up, up, left]. The first part is [up, up].", ["up", "up", "left"], True),
        ('{"path": ["up"]}\n{"path": ["down"]}', ["down"], True),
        ('{"path": ["up"]} Sorry, I mean ["down", "le', None, False),
        ('[Up, left], so: {"path": ["up", "left"]} since [down] is a wall.', ["up", "left"], False),
        (f'<think>[down, down]</think>{EXAMPLE} {{"path": ["up"]}}', ["up"], False),
        ('[Analysis] It is short. {"path": ["up"]} Done.', ["up"], False),
        ('<think>So {"path": ["up"]}</think>', ["up"], False),
        ('Maybe {"path": ["up"]}</think>I give up.', None, False),
        ('[THINK]Final answer: {"path": ["up"]} Let me check', None, False),
    ],
)
def test_several_plans_and_corrections(reply, plan, several):
    assert read_plan(reply, "path", WORDS, WORDS) == (plan, several)


def test_latex_keeps_underscores_in_words():
    reply = r"\boxed{\text{forward\_left} \rightarrow \mathrm{up}}"
    assert read_plan(reply, "path", ["forward_left", "up"]).plan == ["forward_left", "up"]
