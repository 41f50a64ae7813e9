"""The student's account, as a course site writes it into the paths of a download."""

import re

_ACCOUNT_PATTERNS = (
    # Moodle: "NAME_ID_assignsubmission_file_/FILE", or the same as the prefix of a file name.
    re.compile(r"(?:^|/)(?P<name>[^/]+?)_(?P<id>\d+)_assignsubmission_"),
    # Canvas: "NAME_ID_FILEID_FILE", with "LATE" after the name for a late submission.
    re.compile(r"(?:^|/)(?P<name>[^/_]+)_(?:(?:LATE|late)_)?(?P<id>\d+)_\d{3,}_"),
)


def parse_account(path: str) -> str:
    """Return "NAME (ID)", or "" if `path` has the layout of no known course site."""
    # The site writes the start of a path, and the student may have chosen the rest.
    matches = filter(None, (pattern.search(path) for pattern in _ACCOUNT_PATTERNS))
    match = min(matches, key=lambda match: match.start("id"), default=None)
    return f"{match['name']} ({match['id']})" if match else ""
