"""What a lesson asks a student: a choice among predictions, or a written answer."""

from pydantic import BaseModel

QUESTION_KEYS = {
    "question": "question",
    "choices": "guesses",
    "correct_choice_number": "right",
    "answer": "answer",
}


class BaseQuestion(BaseModel):
    """The part that an exercise and a question block have in common.

    Attributes:
        choices: The predictions to select from. Empty if the student writes the answer.
        correct_choice_number: The position of the correct choice, counted from 1.
        answer: The explanation, which starts collapsed.
    """

    question: str
    choices: list[str] = []
    correct_choice_number: int | None = None
    answer: str = ""

    @property
    def correct_choice(self) -> str | None:
        """The text of the correct choice, or None if the lesson states none."""
        number = self.correct_choice_number
        return None if number is None else self.choices[number - 1]
