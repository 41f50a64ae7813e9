"""The errors of a lesson file."""

from clustering.exceptions import InputError


class LineError(InputError):
    """An error in one block. `line_offset` counts from the block's first line."""

    def __init__(self, message: str, line_offset: int) -> None:
        super().__init__(message)
        self.line_offset = line_offset


class LessonError(InputError):
    """An invalid lesson file. Each of `messages` names the file, and the line if there is one."""

    def __init__(self, *messages: str) -> None:
        super().__init__("\n".join(messages))
        self.messages = messages
