"""The options that `worst` and `falsify` share."""

import click

from exactpred.cli.options import stacked

search_options = stacked(
    click.option("--loss", metavar="SPEC", help="Attack with forecasts and outcomes under this loss."),
    click.option("--switches", type=int, metavar="M", help="Allow the best sequence of experts M switches."),
    click.option("--seconds", type=float, default=30, metavar="S", help="The time limit. Default: 30."),
    click.option("--seed", type=int, default=0, metavar="N", help="Seeds the searches. Default: 0."),
    click.option("--jobs", type=int, default=1, metavar="J", help="Spread the work over J processes."),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Spread the work over your dask.distributed cluster."
    ),
    click.option(
        "--output", "table", metavar="FILE.csv", help="Save the sequence as a table that `verify` reads."
    ),
)

learner_option = click.option(
    "--learner", required=True, metavar="SPEC", help='The learner, as in "hedge(eta=1)".'
)
