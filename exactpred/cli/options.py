"""What every command has: `--json`, `--digits`, an example in its help, and an exit code."""

from collections.abc import Callable
from functools import reduce, wraps
from textwrap import indent
from typing import Any

import click

from exactpred import limits
from exactpred.cli.output import JSON_DIGITS, TEXT_DIGITS, Exit, Output


def subcommand(*, example: str, **settings: Any) -> Callable[[Callable[..., Exit]], click.Command]:
    """Makes a command of `function(output, **options)`. It stands above the function's click options.

    `settings` go to `click.command`.
    """

    def decorate(function: Callable[..., Exit]) -> click.Command:
        @wraps(function)
        def run(as_json: bool, digits: int | None, **options: Any) -> Exit:
            return function(Output(as_json, digits), **options)

        name = function.__module__.rpartition(".")[2]
        epilog = "\b\nExample:\n" + indent(example, "  ")
        command: click.Command = click.command(name, epilog=epilog, **settings)(run)
        command.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object and nothing else."),
            click.Option(
                ["--digits"],
                type=click.IntRange(1, limits.OUTPUT_DIGITS),
                metavar="D",
                help=f"Significant digits to print: {TEXT_DIGITS} in text, {JSON_DIGITS} in JSON and files.",
            ),
        ]
        return command

    return decorate


def stacked(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator. The help lists them in this order."""
    return lambda function: reduce(lambda inner, option: option(inner), reversed(options), function)


against_option = click.option(
    "--against",
    type=click.Choice(["expert", "convex", "switches"]),
    default="expert",
    help="Whose loss the regret in --bound is measured from. Default: the best expert's.",
)
plot_option = click.option("--plot", metavar="FILE", help="Draw a picture: a .png, .svg or .pdf file.")
