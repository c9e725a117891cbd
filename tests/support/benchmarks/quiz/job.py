from vrbench.questions.registry import Plan


def plan(options, models):
    return Plan({"count": 6, "task": "Echo"} | options["options"], models)
