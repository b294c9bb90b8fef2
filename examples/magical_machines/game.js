// The game. A round is one machine, and `trial` is the trial on screen: it asks for an answer until
// it has one, and then shows the true output. After the last trial comes the description.
"use strict";

const PAPER_TARGET = "count-head-in-tail", PAPER_CURRICULUM = ["count3", "head", "tail"];
const ROOFS = [
  "M36 44V8h22v36zM70 44V22h18v22z",
  "M44 44a36 36 0 0 1 72 0z",
  "M40 44 80 2l40 42z",
  "M70 44V30L46 6h68L90 30v14z",
  "M36 44V10l22 18L80 6l22 22 22-18v34z",
];
let drawnAt = 0;

function offer(concepts) {
  const names = concepts.map(({ name }) => name);
  const target = names.includes(PAPER_TARGET) ? PAPER_TARGET : names.at(-1);
  byId("target").replaceChildren(...names.map((name) => element("option", { selected: name === target }, name)));
  byId("curriculum").replaceChildren(...names.map((name) => element("label", {},
    element("input", { type: "checkbox", checked: PAPER_CURRICULUM.includes(name) }), name)));
  const short = concepts.filter(({ trials }) => trials.length < TRIALS);
  return `Concepts: ${concepts.length}. With fewer than ${TRIALS} trials: ${short.length}.`;
}

function plan(concepts) {
  const boxes = byId("curriculum").querySelectorAll("input");
  const { condition, chosen } = chooseConcepts(concepts, {
    design: byId("design").value,
    target: concepts[byId("target").selectedIndex],
    curriculum: concepts.filter((_, index) => boxes[index].checked),
  });
  const rounds = chosen.map((concept) => ({ ...structuredClone(concept), trial: 0 }));
  return { condition, round: 0, rounds };
}

/** A number is shown as a single package. */
function packages(value) {
  const boxes = [value].flat().map((number) => element("span", { className: "package" }, number));
  return boxes.length ? boxes : [element("small", {}, "nothing")];
}

const isCorrect = ({ answer, output }) => String(answer) === String(output);

function addPackage() {
  const box = element("input", {
    className: "package", required: true, inputMode: "numeric", pattern: "-?[0-9]{1,15}",
    title: "A whole number", ariaLabel: "Number on the package",
  });
  box.oncontextmenu = (event) => {
    event.preventDefault();
    box.remove();
  };
  box.onkeydown = (event) => {
    if (event.key !== " " && event.key !== ",") return;
    event.preventDefault();
    if (box.value) addPackage();
  };
  byId("answer").append(box);
  box.focus();
}

function historyRow(trial) {
  const cells = [trial.input, trial.output, trial.answer].map((value) => element("td", {}, ...packages(value)));
  const [className, mark] = isCorrect(trial) ? ["right", "✓"] : ["wrong", "✗"];
  return element("tr", {}, ...cells, element("td", { className }, mark));
}

function draw({ round, rounds }) {
  const { trials, trial } = rounds[round];
  const shown = trials[trial] ?? trials.at(-1);
  let step = shown.answer ? "feedback" : "predict";
  if (trial === trials.length) step = "describe";
  for (const id of ["predict", "feedback", "describe"]) byId(id).hidden = id !== step;

  byId("progress").textContent = `Machine ${round + 1} of ${rounds.length}`
    + (step === "describe" ? "" : ` · trial ${trial + 1} of ${trials.length}`);
  // Steps of the golden angle keep any number of machines apart in colour.
  byId("machine").style.setProperty("--hue", 210 + 137.5 * round);
  byId("roof").setAttribute("d", ROOFS[round % ROOFS.length]);
  byId("badge").textContent = round + 1;
  byId("input").replaceChildren(...packages(shown.input));
  byId("output").replaceChildren(...(shown.answer ? packages(shown.output) : ["?"]));
  byId("history").replaceChildren(...trials.filter(({ answer }) => answer).map(historyRow));

  if (step === "predict") {
    byId("answer").replaceChildren();
    addPackage();
  } else if (step === "feedback") {
    byId("verdict").textContent = isCorrect(shown) ? "Right! You predicted" : "Not quite. You predicted";
    byId("verdict").className = isCorrect(shown) ? "right" : "wrong";
    byId("predicted").replaceChildren(...packages(shown.answer));
    byId("next").focus();
  } else {
    byId("description").value = rounds[round].description ?? "";
    byId("description").focus();
  }
  drawnAt = performance.now();
}

function responses({ condition, rounds }) {
  return rounds.flatMap(({ name, trials, description }, order) =>
    trials.filter(({ answer }) => answer).map((trial, row) => ({
      concept: name,
      row,
      input: trial.input,
      output: trial.answer.length === 1 && !Array.isArray(trial.output) ? trial.answer[0] : trial.answer,
      true_output: trial.output,
      correct: Number(isCorrect(trial)),
      milliseconds: trial.milliseconds,
      description: description?.trim(),
      condition,
      round: order + 1,
    })));
}

const update = runExperiment({ name: "magical_machines", read: readConcepts, offer, plan, draw, responses });
const updateRound = (change) => update((game) => change(game.rounds[game.round]));

byId("design").onchange = () => { byId("second-experiment").hidden = byId("design").value === "sampled"; };
byId("add").onclick = addPackage;
byId("remove").onclick = () => byId("answer").lastChild?.remove();
byId("predict").onsubmit = (event) => {
  event.preventDefault();
  updateRound(({ trials, trial }) => Object.assign(trials[trial], {
    answer: [...byId("answer").children].map((box) => Number(box.value)),
    milliseconds: Math.round(performance.now() - drawnAt),
  }));
};
// A double click on Test must not skip the feedback, whose button takes its place.
byId("next").onclick = (event) => event.detail > 1 || updateRound((round) => round.trial++);
byId("description").oninput = ({ target }) => updateRound((round) => { round.description = target.value; });
byId("describe").onsubmit = (event) => {
  event.preventDefault();
  update((game) => game.round++);
};
