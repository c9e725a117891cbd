"""The smallest benchmark: the right answer repeats the question."""

from statistics import fmean

from vrbench.questions.question import Benchmark, Question
from vrbench.records.answers import Grades, Mark


class Quiz(Benchmark):
    name = "quiz"

    def questions(self):
        return [Question(f"q{n}", self.settings["task"], f"q{n}", ()) for n in range(self.settings["count"])]

    def smoke(self):
        return self.questions()[:2]

    def wants_again(self, question, answer):
        return answer == "again"

    def scripted_answer(self, player, question, seed):
        return question.text if player == "perfect" else str(seed)

    def grade(self, model, answers, folder):
        marks = []
        for question in self.questions():
            text = answers[question.id].answer if question.id in answers else None
            status, credit = ("unanswered", None) if text is None else ("marked", float(text == question.text))
            marks.append(Mark(question.id, question.task, question.id, status, credit, question.text, [], text))
        credits = [mark.credit for mark in marks if mark.credit is not None]
        headline = {"accuracy": fmean(credits) if credits else None}
        return Grades(marks, headline, [{"task": self.settings["task"], **headline}])


BENCHMARK = Quiz
