"""The functions and tables that a `signature` and its `rules` stand for."""

import pytest

import gramc

TWO = """
signature Counts { zero -> Nat; next, double(Nat) -> Nat }
signature Switches { on, off -> Bit; turn(Bit) -> Bit }
rules doubling: Counts { double(zero) = zero; double(next(x_)) = next(next(double(x_))) }
rules turning: Switches { turn(on) = off; turn(off) = on }
data { count: Counts, twice: Counts, bit: Switches, turned: Switches }
model {
  for row in data {
    observe row.twice ~ normal_form(doubling, double(row.count))
    observe row.turned ~ normal_form(turning, turn(row.bit))
  }
}
"""


def written(tmp_path, text):
    (tmp_path / "terms.gram").write_text(text, encoding="utf-8")
    return tmp_path / "terms.gram"


def log_likelihood(path, **row):
    return gramc.score(path, [row], hypothesis="").log_likelihood


def test_each_signature_has_its_own_tables_and_code(tmp_path):
    path, row = written(tmp_path, TWO), {"count": "next(zero)", "twice": "next(next(zero))"}
    assert log_likelihood(path, **row, bit="on", turned="off") == 0
    assert log_likelihood(path, **row, bit="on", turned="on") == float("-inf")


def test_the_last_operator_is_the_sign_bit_of_a_set(tmp_path):
    text = f"""
signature Many {{ {", ".join(f"c{n}" for n in range(61))} -> C; shift(C) -> C }}
rules shifting: Many {{ shift(c0) = c60 }}
data {{ x: Many, y: Many }}
model {{ for row in data {{ observe row.y ~ normal_form(shifting, shift(row.x)) }} }}
"""
    assert log_likelihood(written(tmp_path, text), x="c0", y="c60") == 0


def test_a_wrong_call_is_explained_in_the_users_words(tmp_path):
    with pytest.raises(gramc.GramcError, match=r"the form is turn\(Switches\)"):
        gramc.compile(written(tmp_path, TWO.replace("turn(row.bit)", "turn(row.bit, row.bit)")))


def test_rules_named_as_another_signatures_operator_are_refused_at_their_name(tmp_path):
    with pytest.raises(gramc.GramcError, match="`double` is taken") as caught:
        gramc.compile(written(tmp_path, TWO.replace("turning", "double")))
    assert (caught.value.span.text, caught.value.span.line) == ("double", 5)
