"""Read a report as a browser would."""

import base64
import io
from html.parser import HTMLParser

import openpyxl


class Page(HTMLParser):
    """A report's elements with their attributes, and the text of each section."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        self._texts = {"": []}
        self._section = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "section":
            self._section = dict(attributes)["id"]

    def handle_data(self, text):
        self._texts.setdefault(self._section, []).append(text)

    @property
    def sections(self):
        return list(self._texts)[1:]

    def text(self, section):
        return " ".join(" ".join(self._texts[section]).split())

    def pictures(self):
        return [decoded(own["src"]) for tag, own in self.elements if tag == "img"]

    def download(self, name):
        (address,) = (own["href"] for _, own in self.elements if own.get("download") == name)
        return decoded(address)

    def workbook(self):
        return openpyxl.load_workbook(io.BytesIO(self.download("tables.xlsx")))


def decoded(address):
    return base64.b64decode(address.partition(";base64,")[2])
