"""One student's progress through one lesson, and the tally of a class's answers."""

import time
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from clustering.lessons.schema import Lesson, Prompt


class Response(BaseModel, frozen=True):
    """A student's answer to a prompt.

    Attributes:
        key: The prompt's key when the student answered.
        question: The prompt's question when the student answered.
        text: The selected prediction or the written answer.
        is_final: Whether the student has seen the result since, so that a prediction is fixed.
    """

    key: str
    question: str
    text: str = ""
    is_final: bool = False


class LessonProgress(BaseModel, frozen=True):
    """What is stored of a lesson, apart from each exercise's drawing and runs.

    Attributes:
        step_number: The step that was open last.
        visited_at: When the student opened that step, in seconds since the epoch.
        assignment_run_ids: The run selected for each of the assignment's run names.
    """

    step_number: int = 1
    visited_at: float = 0
    visited_steps: set[int] = set()
    responses: list[Response] = []
    assignment_run_ids: dict[str, str] = {}

    def get_response(self, lesson: Lesson, prompt: Prompt) -> Response:
        """Return the response to `prompt`. Its text is empty if there is none."""
        stored = self._find_stored_response(lesson, prompt)
        choices = prompt.block.choices
        if stored is None or (choices and stored.text not in choices):
            return Response(key=prompt.key, question=prompt.question)
        return stored.model_copy(update={"key": prompt.key, "question": prompt.question})

    def replace_response(
        self, lesson: Lesson, prompt: Prompt, text: str, *, is_final: bool = False
    ) -> "LessonProgress":
        """Return a copy in which `text` answers `prompt`."""
        previous = self._find_stored_response(lesson, prompt)
        responses = [response for response in self.responses if response is not previous]
        responses.append(
            Response(key=prompt.key, question=prompt.question, text=text, is_final=is_final)
        )
        return self.model_copy(update={"responses": responses})

    def visit_step(self, step_number: int) -> "LessonProgress":
        """Return a copy in which `step_number` is the open step."""
        if step_number == self.step_number and step_number in self.visited_steps:
            return self  # A rerun within the step stores nothing.
        return self.model_copy(
            update={
                "step_number": step_number,
                "visited_at": time.time(),
                "visited_steps": self.visited_steps | {step_number},
            }
        )

    def list_unanswered_prompts(self, lesson: Lesson) -> list[Prompt]:
        """Return the prompts that have no response, in order."""
        return [
            prompt
            for prompt in lesson.prompts
            if not self.get_response(lesson, prompt).text.strip()
        ]

    def list_completed_steps(self, lesson: Lesson) -> list[int]:
        """Return the numbers of the visited steps in which nothing is left to answer or select."""
        incomplete_steps = {prompt.step_number for prompt in self.list_unanswered_prompts(lesson)}
        assignment = lesson.assignment
        lacks_runs = assignment and not self.assignment_run_ids.keys() >= set(assignment.run_names)
        return [
            number
            for number, step in enumerate(lesson.steps, start=1)
            if number in self.visited_steps - incomplete_steps
            and not (lacks_runs and assignment in step.blocks)
        ]

    def _find_stored_response(self, lesson: Lesson, prompt: Prompt) -> Response | None:
        """Match by question, or else by key, as the lecturer may move or reword a question."""
        questions = [other.question for other in lesson.prompts]
        is_repeated_question = questions.count(prompt.question) > 1
        for response in self.responses:
            has_same_key = response.key == prompt.key
            if response.question == prompt.question and (has_same_key or not is_repeated_question):
                return response
        for response in self.responses:
            if response.key == prompt.key and response.question not in questions:
                return response
        return None


def list_class_answers(
    class_progress: Iterable[LessonProgress], lesson: Lesson, prompt: Prompt
) -> list[str]:
    """Return the text of each student who has answered `prompt`."""
    texts = (progress.get_response(lesson, prompt).text for progress in class_progress)
    return [text for text in texts if text.strip()]


def count_choices(prompt: Prompt, answers: Sequence[str]) -> dict[str, int]:
    """Return how many of `answers` selected each of the prompt's choices."""
    return {choice: answers.count(choice) for choice in prompt.block.choices}
