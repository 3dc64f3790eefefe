"""The options that say how to read a table."""

import csv
from collections.abc import Callable
from typing import Any

import click

from exactpred.cli.options import stacked


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    try:
        rows = [next(csv.reader([text], skipinitialspace=True)) or [""] for text in given]
    except csv.Error as error:
        raise click.BadParameter(f"{error}; write names between commas") from None
    return [name.strip() for row in rows for name in row] or None


def _conditions(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, str]]:
    if any("=" not in text for text in given):
        raise click.BadParameter("write COLUMN=VALUE")
    return [(name.strip(), value) for name, _, value in (text.partition("=") for text in given)]


def _delimiter(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    delimiter = "\t" if given in ("tab", "\\t") else given
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise click.BadParameter('write one character, such as ";", or the word tab')
    return delimiter


def list_option(flag: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar=metavar, multiple=True, callback=_names, help=help)


# One for each field of `files.tables.Layout`.
table_options = stacked(
    click.option("--outcome", metavar="COLUMN", help="The column of outcomes. The cells are then forecasts."),
    click.option("--outcomes", metavar="FILE", help="A file of outcomes. The cells are then forecasts."),
    list_option("--columns", "A,B", "The experts, whatever their columns hold."),
    list_option("--ignore", "A,B", "Columns to leave out."),
    list_option("--long", "ROUND,EXPERT,VALUE", "The table has one row for each round and expert."),
    click.option(
        "--where", metavar="COLUMN=VALUE", multiple=True, callback=_conditions, help="Keep only such rows."
    ),
    click.option(
        "--time", metavar="COLUMN", help="Sort the rounds by this column, and join --outcomes by it."
    ),
    click.option(
        "--missing", type=click.Choice(["asleep"]), help="A missing value is an expert who is asleep."
    ),
    click.option("--encoding", default="utf-8", metavar="NAME", help="The text's encoding. Default: utf-8."),
    click.option("--delimiter", metavar="C", callback=_delimiter, help="What stands between cells."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--sheet", metavar="NAME", help="The sheet of an .xlsx workbook."),
)
