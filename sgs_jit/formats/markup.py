"""XML as a small tree with line numbers. No entity is expanded and nothing external is loaded."""

import re
from xml.parsers import expat

from sgs_jit.model import limits
from sgs_jit.model.errors import InputError

SIGNATURE = re.compile(r"\s*+<")
# The text is decoded already, and JavaBayes writes a declaration that no parser accepts.
_DECLARATION = re.compile(r"(\s*+)<\?xml\s([^>]*+)>", re.IGNORECASE)


class Element:
    """Tags and attribute names are in lower case, without their namespace prefix."""

    __slots__ = ("attributes", "children", "line", "tag", "text")

    def __init__(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.tag, self.attributes, self.line = tag, attributes, line
        self.children: list[Element] = []
        self.text = ""

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.children if child.tag in tags]

    def one(self, tag: str, owner: str) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            message = f"{owner} has {len(found) or 'no'} <{tag}> elements. Give it one."
            raise error_on(self.line, message)
        return found[0]


def error_on(line: int, message: str) -> InputError:
    return InputError(f"line {line}: {message}")


def parse(text: str) -> Element:
    """The root element."""
    if declaration := _DECLARATION.match(text):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    parser = expat.ParserCreate()
    stack = [Element("", {}, 0)]
    pieces: list[str] = []  # the text since the last tag
    tags: dict[str, str] = {}

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(stack) > limits.MAX_NESTING:
            raise error_on(parser.CurrentLineNumber, limits.TOO_DEEP)
        tag = tags.get(name) or tags.setdefault(name, name.rpartition(":")[2].lower())
        if attributes:
            attributes = {key.lower(): value for key, value in attributes.items()}
        element = Element(tag, attributes, parser.CurrentLineNumber)
        stack[-1].children.append(element)
        stack.append(element)
        pieces.clear()

    def end(name: str) -> None:
        element = stack.pop()
        if not element.children:
            element.text = "".join(pieces).strip()

    def refuse_entity(name: str, *_: object) -> None:
        message = f"the XML entity {name!r} is not expanded. Write its text in its place."
        raise error_on(parser.CurrentLineNumber, message)

    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's defaults would be copied to every element
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = pieces.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        if len(stack) > 1 and f"</{stack[1].tag}" not in text[-4096:].lower():
            message = "and the file ends before its last tag. Check that it is whole."
        else:
            message = f"at column {error.offset + 1}. Correct it, or save the file again."
        reason = expat.ErrorString(error.code)
        raise error_on(error.lineno, f"the XML is damaged ({reason}) {message}") from None
    finally:
        parser.StartElementHandler = parser.EntityDeclHandler = None  # they refer to the parser
        parser.SkippedEntityHandler = None
    return stack[0].children[0]
