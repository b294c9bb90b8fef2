// What the experiment pages share: reading stimuli, keeping responses, and handing them back as CSV.
// A classic script, because browsers refuse modules on file:// pages.
"use strict";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** The non-empty records of `text`, each with its trimmed cells and the line on which it starts. */
function splitRecords(text, delimiter) {
  const cell = new RegExp(
    ` *(?:"((?:[^"]|"")*)" *|([^${delimiter}\\n]*))(${delimiter}|\\n|$)`, "y");
  const records = [];
  let line = 1, record = { line, cells: [] };
  for (;;) {
    const [whole, quoted, bare, end] = cell.exec(text);
    record.cells.push((quoted?.replaceAll('""', '"') ?? bare).trim());
    line += whole.split("\n").length - 1;
    if (end === delimiter) continue;
    if (record.cells.some(Boolean)) records.push(record);
    if (!end) return records;
    record = { line, cells: [] };
  }
}

/** The header is the first line that names every column, and the way it is split is the file's. */
function findTable(text, columns) {
  if (text.includes("\uFFFD")) throw new Error('this is not UTF-8 text. Save it as "CSV UTF-8".');
  for (const delimiter of ",;\t") {
    const records = splitRecords(text.replace(/\r\n?/g, "\n"), delimiter);
    for (const [index, { line, cells }] of records.entries()) {
      const names = cells.map((name) => name.toLowerCase());
      if (!columns.every((column) => names.includes(column))) continue;
      const twice = columns.find((column) => names.indexOf(column) !== names.lastIndexOf(column));
      if (twice) throw new Error(`line ${line} has two columns named ${twice}.`);
      return { delimiter, names, records: records.slice(index + 1) };
    }
  }
  throw new Error(`no line names the columns ${columns.join(", ")}. Add or correct the header.`);
}

/** The file's tasks as [{name, rows}], in file order. `fields` maps each column to its parser. */
function readTasks(text, taskColumn, fields) {
  const parsers = { [taskColumn]: String, ...fields };
  const { delimiter, names, records } = findTable(text, Object.keys(parsers));
  const tasks = new Map();
  for (const { line, cells } of records) {
    if (cells.every((cell, index) => cell.toLowerCase() === names[index])) continue;
    if (cells.slice(names.findLastIndex(Boolean) + 1).some(Boolean)) {
      throw new Error(`line ${line} has more cells than the header. `
        + `Put double quotes around a value that contains ${JSON.stringify(delimiter)}.`);
    }
    const [name, ...values] = Object.entries(parsers).map(([column, parse]) => {
      const cell = cells[names.indexOf(column)];
      if (!cell) throw new Error(`line ${line} has no ${column}.`);
      try {
        return parse(cell, delimiter);
      } catch (error) {
        throw new Error(`line ${line}: ${column} is "${cell}", but ${error.message}.`);
      }
    });
    // A slip in a name would split its task and shift the rows by which responses are joined.
    const loose = name.normalize("NFKC").toLowerCase().replace(/\.$/, "");
    if (!tasks.has(loose)) tasks.set(loose, { name, rows: [] });
    const task = tasks.get(loose);
    if (task.name !== name) {
      throw new Error(`line ${line}: ${taskColumn} "${name}" is spelled almost like "${task.name}". `
        + "Make them the same, or clearly different.");
    }
    task.rows.push(values);
  }
  if (!tasks.size) throw new Error("there are no rows under the header.");
  return [...tasks.values()];
}

/** A leading apostrophe keeps a spreadsheet from running text as a formula. */
function csvCell(value) {
  let text = Array.isArray(value) ? JSON.stringify(value) : String(value ?? "");
  if (/^[=+\-@]/.test(text) && !NUMBER.test(text)) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function downloadCsv(name, rows) {
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  const text = lines.map((cells) => cells.map(csvCell).join(",") + "\r\n").join("");
  // Without the byte-order mark, Excel garbles accented letters.
  const href = URL.createObjectURL(new Blob(["\uFEFF", text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, so nothing from a file is ever read as markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shuffled(items) {
  const left = [...items];
  return items.map(() => left.splice(Math.floor(Math.random() * left.length), 1)[0]);
}

/**
 * Runs a page through its screens: setup, welcome, play and thanks. `page` has
 *   name               the storage key, and the stem of the download's name
 *   read(text)         the tasks of a stimulus file
 *   offer(tasks)       fills in the setup form, and returns a summary of the file
 *   plan(tasks)        one participant's game, as plain data: {rounds, round, ...}
 *   draw(game)         shows the current round
 *   responses(game)    the lines of the CSV so far, as objects
 * Returns `update(change)`, which applies `change` to the game, saves it and redraws. The screen
 * depends on saved state alone, so a reload resumes at the same place.
 */
function runExperiment(page) {
  const key = `gramc.${page.name}`;
  const empty = () => ({ finished: [], current: null });
  const everyone = () => [...state.finished, state.current].filter(Boolean);
  const say = (message) => { byId("problem").textContent = message; };
  let state = empty(), stimuli = null;

  function draw() {
    const { current } = state;
    let screen = "setup";
    if (current) screen = current.started ? "play" : "welcome";
    if (current && current.game.round === current.game.rounds.length) screen = "thanks";
    for (const section of document.querySelectorAll("main > section")) {
      section.hidden = section.id !== screen;
    }
    const answered = everyone().filter(({ game }) => page.responses(game).length).length;
    byId("kept").textContent = `Participants with responses in this browser: ${answered}`;
    byId("download").disabled = !answered;
    byId("erase").hidden = Boolean(current) || !answered;
    byId("close").hidden = !current;
    if (screen === "play") page.draw(current.game);
  }

  function withStorage(action) {
    try {
      action(localStorage);
      say("");
    } catch {
      say("This browser cannot store the responses. Download them before you leave or reload.");
    }
    draw();
  }
  const load = () => withStorage((storage) => { state = JSON.parse(storage.getItem(key)) ?? empty(); });
  const save = () => withStorage((storage) => storage.setItem(key, JSON.stringify(state)));

  byId("file").onchange = ({ target: { files: [file] } }) => {
    stimuli = null;
    byId("options").hidden = true;
    if (!file) return;
    const reader = new FileReader();
    reader.onloadend = () => {
      try {
        if (reader.error) throw reader.error;
        stimuli = { file: file.name, tasks: page.read(reader.result) };
        byId("summary").textContent = page.offer(stimuli.tasks);
        byId("options").hidden = false;
        say("");
      } catch (error) {
        say(`${file.name}: ${error.message}`);
        // Picking the same file again, once corrected, must count as a change.
        byId("file").value = "";
      }
    };
    reader.readAsText(file);
  };

  byId("settings").onsubmit = (event) => {
    event.preventDefault();
    const participant = byId("participant").value.trim()
      || `p${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
    if (everyone().some((other) => other.participant === participant)) {
      return say(`There are already responses from ${participant}. Give another name.`);
    }
    try {
      state.current = { participant, file: stimuli.file, game: page.plan(stimuli.tasks) };
    } catch (error) {
      return say(error.message);
    }
    byId("participant").value = "";
    save();
  };

  byId("begin").onclick = () => {
    state.current.started = new Date().toISOString();
    save();
  };

  byId("close").onclick = () => {
    if (!byId("play").hidden && !confirm("Stop here? The responses so far are kept.")) return;
    if (page.responses(state.current.game).length) state.finished.push(state.current);
    state.current = null;
    save();
  };

  byId("erase").onclick = () => {
    if (!confirm("Erase every participant's responses from this browser?")) return;
    state = empty();
    save();
  };

  byId("download").onclick = () => downloadCsv(
    `${page.name}_responses.csv`,
    everyone().flatMap(({ participant, file, started, game }) =>
      page.responses(game).map((response) => ({ participant, ...response, file, started }))));

  // A second tab follows the first, or it would overwrite newer responses with its own copy.
  addEventListener("storage", (event) => event.key === key && load());
  addEventListener("DOMContentLoaded", load);
  return (change) => {
    change(state.current.game);
    save();
  };
}
