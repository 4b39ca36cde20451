"use strict";

const element = (id) => document.getElementById(id);
const patches = JSON.parse(element("patches").textContent).map((patch, index) => ({ ...patch, number: index + 1 }));
const dialog = element("test");
let answers = [];

function start() {
  if (answers.length === 0 || answers.length === patches.length) {
    answers = [];
    for (let last = patches.length - 1; last > 0; last--) {
      const other = Math.floor(Math.random() * (last + 1));
      [patches[last], patches[other]] = [patches[other], patches[last]];
    }
  }
  element("score").hidden = true;
  element("start").textContent = "Carry on with the blind test";
  dialog.showModal();
  show();
}

function show() {
  element("patch").src = patches[answers.length].picture;
  element("position").textContent = `${answers.length + 1} of ${patches.length}`;
  element("back").disabled = answers.length === 0;
}

function answer(restored) {
  answers.push(restored);
  if (answers.length < patches.length) return show();
  dialog.close();
  score();
}

function back() {
  answers.pop();
  show();
}

function chanceOfAtLeast(right, count) {
  let chance = 0;
  for (let hits = 0, exactly = 0.5 ** count; hits <= count; exactly *= (count - hits) / ++hits) {
    if (hits >= right) chance += exactly;
  }
  return chance;
}

function score() {
  const share = (count, of) => `${Math.round((100 * count) / of)}% (${count} of ${of})`;
  const mistaken = (restored) =>
    patches.filter((patch, index) => patch.restored === restored && answers[index] !== restored).length;
  const right = patches.length - mistaken(true) - mistaken(false);
  const chance = chanceOfAtLeast(right, patches.length);
  element("restored-as-clean").textContent = share(mistaken(true), patches.length / 2);
  element("clean-as-restored").textContent = share(mistaken(false), patches.length / 2);
  element("right").textContent = share(right, patches.length);
  element("chance").textContent = chance < 0.001 ? "under 0.001" : chance.toFixed(3);

  const word = (restored) => (restored ? "restored" : "clean");
  const lines = patches.map((patch, index) => `${patch.number},${word(patch.restored)},${word(answers[index])}\n`);
  element("answers").href = `data:text/csv,${encodeURIComponent(`patch,truth,answer\n${lines.join("")}`)}`;
  element("score").hidden = false;
  element("start").textContent = "Take it again";
}

element("start").onclick = start;
element("clean").onclick = () => answer(false);
element("restored").onclick = () => answer(true);
element("back").onclick = back;
element("pause").onclick = () => dialog.close();
// On the document, because disabling the focused Back button moves the focus out of the dialog.
document.onkeydown = (event) => {
  if (!dialog.open || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = { c: "clean", r: "restored", b: "back" }[event.key.toLowerCase()];
  if (button) element(button).click();
};
