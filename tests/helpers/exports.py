"""Parsers for exported files, and a cluster name that every format must escape."""

import csv
import io
from html.parser import HTMLParser

# A spreadsheet formula, an HTML tag, invalid Matplotlib mathtext and an ampersand.
MARKUP_NAME = "=<b onclick=x>$a_{$ & co"


def parse_csv(content):
    """Return the rows of CSV bytes as dictionaries."""
    return list(csv.DictReader(io.StringIO(content.decode())))


class ParsedHTML(HTMLParser):
    """The start tags, as (name, attributes), and the text nodes of an HTML document."""

    def __init__(self, content):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(content.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)
