// Every screen works without this. It adds search as you type, keys, times in the reader's own zone,
// dropping files, and a question before unsaved text is left.
"use strict";

const box = document.getElementById("search");
const main = document.getElementById("main");
const PAUSE_MS = 120;
const AGES = [["hour", 3600], ["minute", 60]];

function describeTime(time) {
  const seconds = (Date.now() - time) / 1000;
  if (Math.abs(seconds) < 60) return "just now";
  if (seconds < 0 || seconds > 86400) return time.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const [unit, length] = AGES.find(([, length]) => seconds >= length);
  return new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
}

function showTimes() {
  for (const element of document.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    element.title = time.toLocaleString();
    element.textContent = describeTime(time);
  }
}

let pause;
let latest;
let shownAddress = location.pathname + location.search;

async function search() {
  latest?.abort();
  const request = (latest = new AbortController());
  const address = `${box.form.action}?${new URLSearchParams(new FormData(box.form))}`;
  let found;
  try {
    const reply = await fetch(address, { signal: request.signal });
    if (reply.status === 401) return location.assign(address);
    found = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    if (request.signal.aborted) return;
  }
  const results = found?.getElementById("main");
  if (!results) {
    const note = Object.assign(document.createElement("p"), { className: "note error", role: "alert" });
    note.textContent = "The server did not answer. Press Enter to try again.";
    return main.replaceChildren(note);
  }
  // One entry in the browser's history for a whole search, so that Back returns to where it began.
  history[location.pathname === "/ui/search" ? "replaceState" : "pushState"](null, "", address);
  shownAddress = location.pathname + location.search;
  document.title = found.title;
  document.querySelector(".sections [aria-current]")?.removeAttribute("aria-current");
  main.replaceChildren(...results.childNodes);
  scrollTo(0, 0);
}

function searchSoon(event) {
  clearTimeout(pause);
  // While an input method is composing, the box holds pinyin rather than the word.
  if (!event.isComposing && !hasUnsavedText()) pause = setTimeout(search, PAUSE_MS);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = [box, ...main.querySelectorAll(".hits .name")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  let next;
  if (event.key === "/" && !event.target.matches("input, textarea")) next = box;
  else if (step && stops.includes(event.target)) next = stops[stops.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (event.key === "/") box.select();
}

// The browser asks before it leaves an editor whose text is not saved.
function guardEditor(editor) {
  let saving = false;
  editor.form.addEventListener("submit", () => (saving = true));
  addEventListener("beforeunload", (event) => {
    if (!saving && hasUnsavedText()) event.preventDefault();
  });
}

function hasUnsavedText() {
  const editor = document.querySelector("form.editor textarea");
  return editor && (editor.value !== editor.defaultValue || "unsaved" in editor.dataset);
}

// A plain form would show nothing while a large export goes up.
function upload(form) {
  const label = form.querySelector(".progress");
  const sending = new XMLHttpRequest();
  sending.upload.onprogress = ({ loaded, total }) => Object.assign(label.lastElementChild, { max: total, value: loaded });
  sending.onloadend = () => {
    if (sending.status === 202) return location.assign(sending.getResponseHeader("Location"));
    if (sending.responseURL && sending.responseURL !== form.action) return location.assign(sending.responseURL);
    const reply = new DOMParser().parseFromString(sending.responseText, "text/html");
    const cause = reply.querySelector("[role=alert]")?.textContent;
    label.firstChild.textContent = cause ?? "The upload was cut off. It may be too large for the server or its proxy.";
    form.inert = false;
  };
  sending.open("POST", form.action);
  sending.setRequestHeader("Prefer", "respond-async");
  sending.send(new FormData(form));
  label.hidden = false;
  form.inert = true;
}

function acceptDrops(form) {
  form.addEventListener("submit", (event) => (event.preventDefault(), upload(form)));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length || form.inert) return;
    event.preventDefault();
    form.elements.files.files = event.dataTransfer.files;
    upload(form);
  });
}

document.querySelectorAll("form.drop").forEach(acceptDrops);
for (const field of document.querySelectorAll("input[name=zone]")) {
  field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}
document.querySelectorAll("form.editor textarea").forEach(guardEditor);
showTimes();
setInterval(showTimes, 30000);
if (box) {
  box.addEventListener("input", searchSoon);
  box.addEventListener("compositionend", searchSoon);
  document.addEventListener("keydown", onKey);
  // A search's entry in the history shares its document with the screen before it, even after that is loaded anew.
  addEventListener("popstate", () => location.pathname + location.search !== shownAddress && location.reload());
}
