import csv

import pytest

import gramc

# Within the size limit, enumeration lists every hypothesis, so the pool is the whole space.
SCENES = """
grammar Concept(x: Int, others: List<Int>) -> Bool {
  w_even: even(n: Number) = is_even(n)
  w_small: small(n: Number) = n < 3
  w_not: not(a: Concept) = !a
  w_any: any(a: Concept with y: Int) = any(others, |other| a(y = other))
}
grammar Number(x: Int, others: List<Int>) -> Int {
  1: x = x
  w_next: next = x + 1
  w_bound: bound Int
}
param w_even = 1.0; param w_small = 1.0; param w_not = 1.0; param w_any = 1.0
param w_next = 1.0; param w_bound = 1.0
param noise = 0.1 in 0..0.5
param decay = 0.3 in 0..4
limits { size = 4 }
data { x: Int, others: List<Int>, label: Bool }
model {
  concept ~ Concept
  for row in data {
    let memory = real(trials - trial(row)) ^ -decay
    observe row.label ~ label_noise(concept(row.x, row.others), noise) weight memory
  }
}
"""


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "scenes.gram"
    path.write_text(SCENES)
    return gramc.compile(path)


@pytest.fixture
def write(tmp_path):
    def write(name, rows):
        with open(tmp_path / name, "w", newline="", encoding="utf-8") as file:
            if isinstance(rows, str):
                file.write(rows)
            else:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
        return str(tmp_path / name)

    return write
