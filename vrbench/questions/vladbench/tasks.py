"""The catalog of tasks. Misspelt names are the dataset's own identifiers."""

from dataclasses import dataclass
from typing import NamedTuple


class Weights(NamedTuple):
    other: float
    accuracy: float
    instruction: float


# By family: its name in published files, and what its `other` component measures.
_FAMILIES = {
    "choice": ("Geneal_criterion_QA", "unused"),
    "grounding": ("Grounding_criterion_QA", "mean_iou"),
    "relation": ("Relation_criterion_QA", "paired_improvement"),
    "speed": ("RoadSpeed_criterion_QA", "paired_improvement"),
    "lane_change": ("RoadChange_criterion_QA", "paired_improvement"),
    "judge": ("Judge_criterion_QA", "judgment_accuracy"),
}


@dataclass(frozen=True)
class Task:
    """A task with no `family` has no released references, and its weights are zero."""

    name: str
    category: str
    group: str
    family: str | None
    scorer_function: str | None
    weights: Weights
    samples: int
    questions: int

    @property
    def accuracy_name(self) -> str | None:
        return self.family and ("description_accuracy" if self.family == "judge" else "accuracy")

    @property
    def other_name(self) -> str | None:
        return self.family and _FAMILIES[self.family][1]


_CHOICE = Weights(0.0, 0.8, 0.2)
_MIXED = Weights(0.3, 0.5, 0.2)
_JUDGMENT = Weights(0.7, 0.1, 0.2)

# Category, group, then each task's name, family, weights, samples and questions.
_CATALOG: dict[str, dict[str, list[tuple[str, str | None, Weights, int, int]]]] = {
    "Traffic_Knowledge_Understanding": {
        "Road_Traffic_Signals": [
            ("Traffic_Light", "choice", _CHOICE, 129, 795),
            ("Pavement_Marking", "choice", _CHOICE, 119, 564),
            ("Traffic_Sign", "choice", _CHOICE, 250, 701),
        ],
        "Road_Passage_Provisions": [
            ("Right_Of_Way", "choice", _CHOICE, 103, 309),
        ],
    },
    "General_Element_Recognition": {
        "Foreground": [
            ("VRU_Recognition", "grounding", _MIXED, 135, 424),
            ("Vehicle_Recognition", "grounding", _MIXED, 98, 223),
            ("Vehicle_Status", "choice", _CHOICE, 113, 257),
            ("Lane_Recognition", "choice", _CHOICE, 100, 780),
            ("Obstruction_Recognition", "grounding", _MIXED, 224, 680),
        ],
        "Background": [
            ("Light", "choice", _CHOICE, 100, 200),
            ("Weather", "choice", _CHOICE, 124, 248),
        ],
    },
    "Traffic_Graph_Generation": {
        "Signal_Element_Relation": [
            ("Sign_Sign_Relation", "relation", _MIXED, 55, 192),
            ("Sign_Lane_Relation", "relation", _MIXED, 124, 1072),
            ("Light_Lane_Relation", "relation", _MIXED, 111, 702),
        ],
        "Lane_Element_Relation": [
            ("Lane_Speed_Relation", "speed", _MIXED, 44, 340),
            ("Lane_Change_Relation", "lane_change", _MIXED, 108, 784),
        ],
    },
    "Target_Attribute_Comprehension": {
        "Intention_Judgment": [
            ("VRU_Cutin", "judge", _JUDGMENT, 89, 267),
            ("Vehicle_Cutin", "judge", _JUDGMENT, 87, 261),
            ("VRU_Cross", "judge", _JUDGMENT, 92, 276),
            ("Long_Short_Parking", "choice", _CHOICE, 98, 320),
        ],
        "Behavior_Understanding": [
            ("Vehicle_Bahavior", "choice", _CHOICE, 80, 80),
            ("VRU_Bahavior", "choice", _CHOICE, 99, 99),
        ],
    },
    "Ego_Decision_Planning": {
        "Ego_Action_Reasoning": [
            ("Key_Obsturction_Detection", "judge", Weights(0.8, 0.0, 0.2), 154, 547),
            ("Spatial_Temporal_Reasoning", "judge", Weights(0.4, 0.4, 0.2), 87, 161),
            ("Risk_Prediction", "judge", _JUDGMENT, 103, 272),
            ("Drive_Efficiency", "choice", _CHOICE, 101, 303),
        ],
        "Meta_Action_Decision": [
            ("Longitudinal", "choice", _CHOICE, 101, 101),
            ("Lateral", "choice", _CHOICE, 109, 235),
        ],
        "Ego_trajectory_Planning": [
            ("Trajectory", None, Weights(0.0, 0.0, 0.0), 0, 0),
        ],
    },
}

TASKS: dict[str, Task] = {
    name: Task(name, category, group, family, family and _FAMILIES[family][0], weights, samples, questions)
    for category, groups in _CATALOG.items()
    for group, rows in groups.items()
    for name, family, weights, samples, questions in rows
}
SCORED_TASKS = tuple(name for name, task in TASKS.items() if task.family)
BOX_TASKS = tuple(name for name, task in TASKS.items() if task.family == "grounding")
