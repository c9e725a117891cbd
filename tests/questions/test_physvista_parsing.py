import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from vrbench.questions.physvista.metrics import correlations, micro_f1
from vrbench.questions.physvista.parsing import PARSERS, read_options

OPTIONS = {"A": "It sinks", "B": "A ball hits point C", "C": "It floats", "D": "Nothing moves"}
FORMS = [
    "{}",
    "({})",
    "**{}**",
    "__{}__",
    "The correct answer is ({})",
    "Based on the frames, {}.",
    "A ball falls, so {}",
    "I think {} is right.",
    "<think>The answer is A. Or B? C, D.</think>\n{}",
    "Maybe A or D.</think><answer> {} </answer> Not C.",
    "### Answer:\r\n**{}.** A shadow moves.",
    "The answer is {} because a ball falls.",
    "Answer: A\nWait. Final answer: {}",
    '```json\n{{"answer": "{}"}}\n```',
    "$\\boxed{{\\text{{{}}}}}$",
    "Option {}: it looks that way",
    "Both A and B are tempting.\n\n{}",
]


@pytest.mark.parametrize("form", FORMS)
def test_every_label_is_read_in_every_form(form):
    assert [PARSERS["choice"](form.format(label), OPTIONS) for label in OPTIONS] == list(OPTIONS)


@pytest.mark.parametrize(
    ("parser", "reply", "expected"),
    [
        ("choice", "b", "B"),
        ("choice", "the answer is (c), I think", "C"),
        ("choice", "it FLOATS.", "C"),
        ("choice", "A ball hits point C", "B"),
        ("choice", "I'd go with B. A ball hits point C", "B"),
        ("choice", "It is C, not A.", "C"),
        ("choice", "A is wrong and D fits.", "D"),
        ("choice", "The answer is B, while A would need a push.", "B"),
        ("choice", "Answer: C\n\nA. It sinks: no\nB. no", "C"),
        *(("choice", reply, None) for reply in ("", "A ball falls.", "A or B", "E", "<think>So B", "A. no\n\nB. yes")),
        ("choice", "The answer is a ball.", None),
        ("labels", "AC", ["A", "C"]),
        ("labels", "Violated:\n- A. It sinks\n- D. Nothing moves", ["A", "D"]),
        ("labels", "it floats, it sinks", ["A", "C"]),
        ("labels", "None.", []),
        ("labels", "No idea", None),
        ("sequence", "Of frames 1, 2 and 3, the order is Frame 3 -> Frame 1 -> Frame 2.", ["3", "1", "2"]),
        ("sequence", "[2, 0, 1]", ["2", "0", "1"]),
        ("sequence", "BAC", ["B", "A", "C"]),
        ("sequence", "NO", None),
        ("text", "Answer: **Video 1**.\nIt is smoother.", "video 1"),
        ("number", "On a scale of 1 to 5, I'd give it 3.5/5", 3.5),
        ("number", "In 8 frames nothing is odd. **Score:** 4", 4),
        ("number", "9" * 400, None),
    ],
)
def test_replies(parser, reply, expected):
    assert PARSERS[parser](reply, OPTIONS) == expected


def test_a_rating_is_the_chosen_options_value():
    options = read_options("A. 1 (absurd)\nB. 3\nC. 5 (natural)")
    assert [PARSERS["rating"](reply, options) for reply in ("(C)", "A fair 3", "unsure")] == [5, 3, None]


@given(st.sampled_from(["{}. {}", "({}) {}", "{}: {}", "{}) {}"]), st.sampled_from(["\n", "\r\n", " "]))
def test_options_in_any_style(form, gap):
    assert read_options(gap.join(form.format(*option) for option in OPTIONS.items())) == OPTIONS


@given(
    st.lists(st.sampled_from("ABCD"), min_size=1, unique=True),
    st.sampled_from([", ", ",", " and ", " ", "\n"]),
    st.sampled_from(["{}", "[{}]", "The answers are {}.", "<answer>{}</answer>"]),
)
def test_a_set_is_read_in_any_order(labels, gap, form):
    reply = form.format(gap.join(labels))
    assert PARSERS["labels"](reply, OPTIONS) == sorted(labels)
    assert PARSERS["choice"](reply, OPTIONS) == (labels[0] if len(labels) == 1 else None)


@given(st.text() | st.lists(st.sampled_from([*FORMS, *"AB( ,\n-.9"])).map("".join), st.sampled_from("ABCD"))
def test_any_text_is_survived_and_thinking_never_counts(text, label):
    for parse in PARSERS.values():
        assert parse(f"<think>{text}</think>{label}", OPTIONS) == parse(label, OPTIONS)
        parse(text, OPTIONS)
    assert PARSERS["choice"](text, OPTIONS) in (None, *OPTIONS)


@given(st.lists(st.tuples(st.integers(0, 20).map(lambda n: n / 4), st.integers(1, 5))))
def test_correlations_match_scipy(pairs):
    predicted, true = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    expected = {"srcc": None, "plcc": None}
    if len(set(predicted)) > 1 and len(set(true)) > 1:
        expected = {"srcc": stats.spearmanr(predicted, true)[0], "plcc": stats.pearsonr(predicted, true)[0]}
    assert correlations(predicted, true) == pytest.approx(expected, abs=1e-12)


def test_f1_is_pooled_over_items():
    assert micro_f1([("AB", "A"), ("", "BCD")]) == 2 / (2 + 1 + 3)
    assert micro_f1([("", "")]) is None
