def test_text_shows_the_repair(cli):
    answer = cli("entropify", "--loss", "matrix([[0,1],[2,0]])", "--eta", "log(2)")
    rows = [line.split() for line in answer.out.splitlines()]
    assert answer.code == 0
    assert ["0", "0", "2", "5/4", "4/5", "1/5"] in rows
    assert ["0", "2/3", "1/6", "1/6"] in rows


def test_json(cli):
    answer = cli("entropify", "--loss", "zero_one", "--eta", "log(2)", "--action", "1", "--json").json
    (action,) = answer["actions"]
    assert (answer["outcomes"], action["action"], action["normaliser"]["exact"]) == (["0", "1"], "1", "3/2")
    assert [p["exact"] for p in action["probabilities"]] == ["1/3", "2/3"]


def test_the_real_line(cli):
    answer = cli("entropify", "--loss", "squared", "--eta", "pi", "--action", "-3")
    assert ["-3", "1", "0.1591549431"] in [line.split() for line in answer.out.splitlines()]


def test_a_bad_rate(cli):
    answer = cli("entropify", "--loss", "zero_one", "--eta", "-1")
    assert (answer.code, answer.out) == (2, "")
