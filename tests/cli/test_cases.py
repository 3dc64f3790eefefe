"""Small hard inputs with known answers, and real forecasts with published figures."""

from fractions import Fraction

import pytest

from tests.reference import load

CASES = load("cases")["cases"]


def agrees(real, text):
    """A long decimal is a rounded value, and must agree to its last digit. Anything else is exact."""
    expected, lower, upper = Fraction(text), Fraction(real["lower"]), Fraction(real["upper"])
    if len(text) < 9:
        return real["exact"] is not None and Fraction(real["exact"]) == expected
    unit = Fraction(1, 10 ** len(text.partition(".")[2]))
    return lower - unit / 2 <= expected <= upper + unit / 2 and upper - lower <= abs(expected) / 10**27


def run_of(report):
    return report["runs"][0]


EXPECTATIONS = {
    "final_weights": lambda report, texts: all(
        agrees(*pair) for pair in zip(run_of(report)["final_weights"], texts, strict=True)
    ),
    "loss": lambda report, text: agrees(run_of(report)["loss"], text),
    "regret": lambda report, text: agrees(run_of(report)["regret"], text),
    "first_prediction": lambda report, text: agrees(run_of(report)["predictions"][0], text),
    "third_prediction": lambda report, text: agrees(run_of(report)["predictions"][2], text),
    "best_sequence_loss": lambda report, text: agrees(report["best_sequence"]["loss"], text),
    "a_verdict": lambda report, verdict: verdict in [check["verdict"] for check in run_of(report)["checks"]],
    "bound_verdict": lambda report, verdict: (
        [check["verdict"] for check in run_of(report)["checks"] if check["name"] == "bound"] == [verdict]
    ),
    "ignored_columns": lambda report, names: report["ignored_columns"] == names,
    "message_names": lambda report, words: words in report["error"],
}


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_case(verify, case):
    expected = dict(case["expect"])
    answer = verify(case["table"], *case["args"], "--json")
    assert answer.code == expected.pop("exit"), answer.err
    for name, value in expected.items():
        assert EXPECTATIONS[name](answer.json, value), name
    assert verify(case["table"], *case["args"]).code == answer.code


@pytest.fixture
def electricity(cli, shared_data):
    folder = shared_data / "electricity"

    def run(*words):
        answer = cli("verify", folder / "experts.csv", "--outcomes", folder / "targets.csv", *words, "--json")
        assert answer.code == 0, answer.err
        return answer.json

    return run


@pytest.mark.parametrize(
    ("learner", "loss", "total"),
    [
        ("hedge(eta=1e-7)", "squared", "244325007.1903408005574"),
        ("aggregating", "squared(30000,90000)", "271190523.1244294157592"),
        ("eg(eta=1e-7)", "squared", "235503896.8817020545104"),
        ("fixed_share(eta=1e-7, alpha=0.05)", "squared", "222116791.799295133182"),
        ("ml_poly(variant=opera, gradient=true)", "squared", "237914514.9384502874351"),
        ("adahedge", "squared", "246461912.9825286327658"),
    ],
)
def test_electricity(electricity, learner, loss, total):
    report = electricity("--learner", learner, "--loss", loss)
    assert report["rounds"] == 112
    assert agrees(report["expert_losses"][0], "245257160.0573763689267")
    assert agrees(run_of(report)["loss"], total)


def test_the_guarantees_hold_on_electricity(electricity):
    report = electricity("--learner", "hedge(eta=1e-7)", "--learner", "aggregating", "--loss", "squared")
    held = {check["name"] for run in report["runs"] for check in run["checks"] if check["verdict"] == "holds"}
    assert held >= {"gap_decomposition", "hedge_gap", "hedge_regret", "round_gap", "mixable_regret"}


def test_the_comparators_on_electricity(electricity):
    report = electricity("--learner", "hedge(eta=1e-7)", "--loss", "squared", "--switches", "5", "--convex")
    assert agrees(report["best_sequence"]["loss"], "197687714.9752088816756")
    best = report["best_convex"]
    assert [f"{float(weight['lower']):.6f}" for weight in best["weights"]] == [
        "0.719170",
        "0.200884",
        "0.079946",
    ]
    assert f"{(float(best['loss']['upper']) / 112) ** 0.5:.6f}" == "1442.427600"


def test_midterms_from_the_file_as_it_is(cli, shared_data):
    table = shared_data / "midterms" / "forecast_results_2018.csv"
    options = "--long race,version,Democrat_WinProbability --outcome Democrat_Won --loss log --learner bayes"
    report = cli("verify", table, *options.split(), "--json").json
    assert (report["rounds"], report["experts"]) == (506, ["classic", "deluxe", "lite"])
    totals = ["54.63031097540443566836", "49.55049861387667753261", "62.65876445477288557487"]
    assert all(map(agrees, report["expert_losses"], totals))
    assert agrees(run_of(report)["loss"], "50.64290708148485376538")
