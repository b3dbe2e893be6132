"""Flags derived from a dataclass, so that each setting is defined once."""

import csv
import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer

from cercano.options import Options
from cercano_connectors.tables.layout import Layout

CommandFunction = Callable[..., Any]


def flags_from(
    settings: type,
    *,
    into: str,
    panel: str,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
    build: Callable[..., Any] = dict,
) -> Callable[[CommandFunction], CommandFunction]:
    """Give a command one flag for each field of `settings`, in place of its parameter `into`.

    That parameter receives `build(**given)`, where `given` holds only the flags that the user
    typed: the caller can tell a default from a choice.
    """
    hints = get_type_hints(settings)
    fields = [
        field
        for field in dataclasses.fields(settings)
        if (only is None or field.name in only) and field.name not in without
    ]

    def decorate(command: CommandFunction) -> CommandFunction:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> Any:
            typed = {field.name: arguments.pop(field.name) for field in fields}
            given = {
                name: _value(name, hints[name], value)
                for name, value in typed.items()
                if value is not None
            }
            return command(**arguments, **{into: build(**given)})

        own = inspect.signature(command).parameters.values()
        parameters = [
            *(each.replace(kind=each.KEYWORD_ONLY) for each in own if each.name != into),
            *(_flag(field, hints[field.name], panel) for field in fields),
        ]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


def _flag(field: dataclasses.Field[Any], hint: Any, panel: str) -> inspect.Parameter:
    metavar = {tuple: "NAME,...", Mapping: "NAME=VALUE"}.get(get_origin(hint))
    plain_default = isinstance(field.default, str | int | float)
    option = typer.Option(
        help=field.metadata["help"],
        metavar=metavar,
        show_default=str(field.default).lower() if plain_default else False,
        rich_help_panel=panel,
    )
    annotation = Annotated[(list[str] if metavar else hint) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _value(name: str, hint: Any, typed: Any) -> Any:
    if get_origin(hint) is tuple:
        return split_commas(typed)
    if get_origin(hint) is Mapping:
        convert = get_args(hint)[1]
        # A class's name may hold "=", and so may the value of a text setting.
        split = str.split if convert is str else str.rsplit
        try:
            return {key: convert(value) for key, value in (split(pair, "=", 1) for pair in typed)}
        except ValueError:
            flag = name.replace("_", "-")
            raise ValueError(f"--{flag} takes NAME=VALUE, not {' '.join(typed)!r}") from None
    return typed


def split_commas(typed: list[str]) -> tuple[str, ...]:
    """A list flag may be repeated or hold commas; quotes protect a name with a comma in it.

    >>> split_commas(["a, b", '"c,d"'])
    ('a', 'b', 'c,d')
    """
    return tuple(name.strip() for names in csv.reader(typed) for name in names if name.strip())


table_flags = flags_from(Layout, into="layout", panel="Tables", build=Layout)
learning_flags = flags_from(Options, into="learning", panel="Learning")
