import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrbench.questions.puzzles.parser import parse_plan, parse_published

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
    return parse_plan(reply, "path", WORDS, WORDS)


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
