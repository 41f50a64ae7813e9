"""The stored work of the current user on one lesson."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from clustering.lessons.progress import LessonProgress, Response
from clustering.lessons.schema import Lesson, Prompt
from clustering.ui.drafts import Draft
from clustering.ui.session import get_workspace

PROGRESS = Draft.declare("lesson_progress", LessonProgress)


@dataclass(frozen=True)
class LessonWork:
    """Reads and changes a `LessonProgress`. `name` is the stem of the lesson's file."""

    name: str
    lesson: Lesson

    def read_progress(self) -> LessonProgress:
        """Return the user's progress."""
        return PROGRESS.with_scope(self.name).get(LessonProgress())

    def update_progress(self, transform: Callable[[LessonProgress], LessonProgress]) -> None:
        """Store `transform(progress)`. Raises `InputError` if it cannot be stored."""
        PROGRESS.with_scope(self.name).update(transform, LessonProgress())

    def read_response(self, prompt: Prompt) -> Response:
        """Return the user's response to `prompt`."""
        return self.read_progress().get_response(self.lesson, prompt)

    def write_response(self, prompt: Prompt, text: str) -> None:
        """Replace the user's response to `prompt`."""
        self.update_progress(lambda progress: progress.replace_response(self.lesson, prompt, text))

    def finalize_prediction(self, prompt: Prompt) -> None:
        """Fix the user's prediction, if there is one, because they now see the result."""
        text = self.read_response(prompt).text
        if text and prompt.block.choices:
            self.update_progress(
                lambda progress: progress.replace_response(self.lesson, prompt, text, is_final=True)
            )


def read_class_progress(lesson_name: str) -> list[LessonProgress]:
    """Return the progress of every other user. Empty unless this user is the lecturer."""
    class_progress = []
    for content in get_workspace().read_class_drafts(PROGRESS.with_scope(lesson_name).key):
        with suppress(ValidationError):
            class_progress.append(LessonProgress.model_validate_json(content))
    return class_progress
