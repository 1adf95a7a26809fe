"""A workbook as the zip archive of linked XML parts that it is."""

import io
import posixpath
import warnings
import zipfile
from typing import Any

from lxml import etree

Element = Any  # lxml's, which keeps the namespace prefixes that Excel relies on
CONTENT_TYPES = "[Content_Types].xml"
WORKBOOK_TYPES = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}


def tag(element: Element) -> str:
    """Its name, whatever prefix the file gives it."""
    return str(element.tag).rpartition("}")[2]


def add_child(parent: Element, name: str, text: str | None = None, /, **attributes: str) -> Element:
    child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
    child.text = text
    return child


def remove_children(parent: Element, name: str = "*") -> None:
    for child in parent.findall("{*}" + name):
        parent.remove(child)


class Package:
    """`package[path]` is a part's root, to edit. Parts that nobody asks for keep their bytes."""

    def __init__(self, content: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self._parts = {name: archive.read(name) for name in archive.namelist()}
        self._roots: dict[str, Element] = {}
        self.workbook = self.linked("", "officeDocument")[0]

    def __getitem__(self, path: str) -> Element:
        if path not in self._roots:
            # Excel writes the shapes of comments with unclosed tags.
            parser = etree.XMLParser(resolve_entities=False, recover=path.endswith(".vml"))
            self._roots[path] = etree.fromstring(self._parts[path], parser)
        return self._roots[path]

    def linked(self, path: str, *kinds: str) -> list[str]:
        """The paths of the parts of these kinds, such as "table", that a part links to."""
        links = self._links(path).items()
        return [target for link, target in links if link.get("Type").split("/")[-1] in kinds]

    @property
    def sheets(self) -> dict[str, str]:
        """The path of each sheet, by its name in lower case."""
        targets = {link.get("Id"): target for link, target in self._links(self.workbook).items()}
        return {
            sheet.get("name").lower(): targets[value]
            for sheet in self[self.workbook].iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in targets
        }

    def drop(self, owner: str, path: str) -> None:
        """Remove a part, with the parts that it owns and every mention of it."""
        for owned in self._links(path).values():
            self.drop(path, owned)
        mentions = [link for link, target in self._links(owner).items() if target == path]
        mentions += [each for each in self[CONTENT_TYPES] if each.get("PartName") == "/" + path]
        for mention in mentions:
            mention.getparent().remove(mention)
        del self._parts[path]
        self._parts.pop(_links_path(path), None)

    def to_bytes(self, suffix: str) -> bytes:
        """The file to save under that suffix. Excel refuses one whose type says otherwise."""
        for macros in self.linked(self.workbook, "vbaProject") if suffix == ".xlsx" else ():
            warnings.warn(
                "An .xlsx file cannot hold macros. To keep them, end the file name with .xlsm.",
                stacklevel=2,
            )
            self.drop(self.workbook, macros)
        types, name = self[CONTENT_TYPES], "/" + self.workbook
        stated = [each for each in types if each.get("PartName") == name]
        entry = stated[0] if stated else add_child(types, "Override", PartName=name)
        entry.set("ContentType", WORKBOOK_TYPES[suffix])
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for path, content in self._parts.items():
                if path in self._roots:
                    content = etree.tostring(self[path], encoding="UTF-8", standalone=True)
                archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
        return stream.getvalue()

    def _links(self, path: str) -> dict[Element, str]:
        links = self[_links_path(path)] if _links_path(path) in self._parts else ()
        folder = posixpath.dirname(path)
        targets = {
            link: posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            for link in links
        }
        return {link: target for link, target in targets.items() if target in self._parts}


def _links_path(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, "_rels", name + ".rels")
