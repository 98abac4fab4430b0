"""Writes the API reference from the docstrings, wherever a page has `<!-- reference: gn.nn -->`.

It imports the package and inspects it. The names of `gn` load lazily and many methods are made at
run time, so a tool that only reads the source would miss them.
"""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import gpu_notebook as gn

NAMESPACES = {"gn": gn, "gn.nn": gn.nn, "gn.optim": gn.optim}
SECTIONS = ("Functions", "Tensor operations", "Classes", "Errors and warnings", "Returned objects")
SPECIAL_METHODS = ("__call__", "__getitem__")
# Users get these from a call, so the parameters of their constructors are private.
NOT_CONSTRUCTED = (gn.History, gn.Kernel, gn.Module, gn.Profile, gn.Tensor, gn.Timing, gn.Ufunc)
LINE_LENGTH = 90


@dataclasses.dataclass(frozen=True)
class Entry:
    """A public function or class. One that is not exported is the result of one that is."""

    namespace: str
    name: str
    value: Any
    is_exported: bool = True

    @property
    def anchor(self) -> str:
        return f"{self.namespace}.{self.name}" if self.is_exported else self.name

    @property
    def link(self) -> str:
        page = self.namespace.rpartition(".")[2]
        return f"[`{self.anchor}`]({page}.md#{self.anchor})"

    @property
    def section(self) -> str:
        if not self.is_exported:
            return "Returned objects"
        if inspect.isclass(self.value):
            return "Errors and warnings" if issubclass(self.value, Exception) else "Classes"
        home = inspect.unwrap(self.value).__module__
        is_operation = self.namespace == "gn" and home.startswith("gpu_notebook.tensors.ops")
        return "Tensor operations" if is_operation else "Functions"


@functools.cache
def entries() -> list[Entry]:
    """All that is exported, and the classes of the results that it gives, and of theirs."""
    found = [
        Entry(namespace, name, getattr(module, name))
        for namespace, module in NAMESPACES.items()
        for name in dir(module)
        if not inspect.ismodule(getattr(module, name))
    ]
    seen = {entry.value for entry in found}
    for entry in found:  # Which grows meanwhile.
        functions = methods(entry.value).values() if inspect.isclass(entry.value) else [entry.value]
        for function in functions:
            for result in returned_classes(function):
                if result not in seen:
                    seen.add(result)
                    found.append(Entry(entry.namespace, result.__name__, result, is_exported=False))
    return found


def is_ours(value: object) -> bool:
    return (getattr(value, "__module__", None) or "").startswith("gpu_notebook")


def methods(cls: type) -> dict[str, Callable[..., Any]]:
    """The functions behind its public methods and properties, but for other libraries' ones."""
    found: dict[str, Callable[..., Any]] = {}
    for name in dir(cls):
        member = inspect.getattr_static(cls, name, None)
        if isinstance(member, functools.cached_property):
            member = member.func
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        is_public = not name.startswith("_") or name in SPECIAL_METHODS
        if is_public and inspect.isfunction(function) and is_ours(function):
            found[name] = function
    return found


def returned_classes(function: Callable[..., Any]) -> list[type]:
    """Annotations are text, so this finds the classes that the function's module can name."""
    function = inspect.unwrap(function)
    words = re.findall(r"\w+", str(function.__annotations__.get("return")))
    found = [function.__globals__.get(word) for word in words if not word.startswith("_")]
    return [cls for cls in found if inspect.isclass(cls) and is_ours(cls)]


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"(?m)^<!-- reference: (\S+) -->$", lambda match: reference(match[1]), markdown)


def reference(namespace: str) -> str:
    if namespace not in NAMESPACES:
        raise ValueError(f"there is no reference for {namespace}, only for {list(NAMESPACES)}")
    paragraphs = []
    for section in SECTIONS:
        chosen = [e for e in entries() if (e.namespace, e.section) == (namespace, section)]
        if chosen:
            paragraphs.append(f"## {section}")
        for entry in sorted(chosen, key=lambda entry: entry.name.lower()):
            paragraphs += describe(entry)
    return "\n\n".join(paragraphs)


def describe(entry: Entry) -> Iterator[str]:
    """The paragraphs about a function, or about a class and its members."""
    value = entry.value
    yield f"### `{entry.anchor}` {{#{entry.anchor}}}"
    if (
        entry.is_exported
        and entry.section != "Errors and warnings"
        and value not in NOT_CONSTRUCTED
    ):
        yield signature(entry.anchor, value)
    yield docstring(value)
    if not inspect.isclass(value):
        return
    if fields := field_names(value):
        yield "Fields: " + ", ".join(f"`{field}`" for field in fields) + "."
    bases = [base for cls in value.__mro__[1:] for base in entries() if base.value is cls]
    inherited = methods(bases[0].value) if bases else {}
    if bases:
        yield f"It derives from {bases[0].link}."
    for name, function in methods(value).items():
        if function is not inherited.get(name):
            yield from describe_member(entry, name)


def describe_member(entry: Entry, name: str) -> Iterator[str]:
    member = getattr(entry.value, name)
    if name in SPECIAL_METHODS and not member.__doc__:
        return
    # Markdown would take the underscores of `__call__` for emphasis.
    yield f"#### `{entry.name}.{name}` {{#{entry.anchor}.{name.strip('_')}}}"
    if callable(member):  # Or it is a property.
        yield signature(name, member)
    yield docstring(member)


def field_names(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        names = list(getattr(cls, "_fields", ()))
    return [name for name in names if not name.startswith("_")]


def docstring(value: object) -> str:
    """With a link for each public name that it mentions, such as `gn.sum`."""
    links = {f"`{entry.anchor}`": entry.link for entry in entries() if entry.is_exported}
    text = inspect.getdoc(value) or ""
    return re.sub(r"`[^`]+`", lambda code: links.get(code[0], code[0]), text)


class Verbatim(str):
    """Text that a signature shows with no quotes."""

    def __repr__(self) -> str:
        return str(self)


def signature(name: str, function: Callable[..., Any]) -> str:
    """A block of code, with one parameter on each line if it is long."""
    found = inspect.signature(function)
    parameters = [readable(each) for each in found.parameters.values() if each.name != "self"]
    listed = str(inspect.Signature(parameters))[1:-1]
    result = ""
    if found.return_annotation is not found.empty and not inspect.isclass(function):
        result = f" -> {inspect.formatannotation(unquoted(found.return_annotation))}"
    if len(name + listed + result) > LINE_LENGTH:
        listed = "\n    " + re.sub(r", (?=\**\w+:|[*/](,|$))", ",\n    ", listed) + ",\n"
    return f"```python\n{name}({listed}){result}\n```"


def unquoted(annotation: object) -> object:
    return Verbatim(annotation) if isinstance(annotation, str) else annotation


def readable(parameter: inspect.Parameter) -> inspect.Parameter:
    """A function or a class that is its default is given by its name."""
    default = parameter.default
    if default is not parameter.empty and hasattr(default, "__name__"):
        default = Verbatim(default.__name__)
    return parameter.replace(annotation=unquoted(parameter.annotation), default=default)
