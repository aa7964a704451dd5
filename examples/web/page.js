"use strict";

// ---- The worker. Its source is sent along with the library's, so it may use nothing outside this function. ----

function serve() {
  const FIGURES = ["parameters", "bigramLoss", "step", "steps", "trainLoss", "valLoss", "validated", "finished"];
  const SLICE_SECONDS = 0.2, SAMPLE_LENGTH = 180, SAMPLE_LINES = 8;
  const loading = loadLibrary();
  let library, stopping = false;

  const lastError = () => new Error(library.ccall("mgpt_last_error", "string"));

  function call(name, ...values) {
    if (library.ccall(name, "number", values.map(value => typeof value), values) !== 0) throw lastError();
  }

  function figures() {
    const first = library._web_figures() / 8;
    return Object.fromEntries(FIGURES.map((name, i) => [name, library.HEAPF64[first + i]]));
  }

  function sample(lines) {
    return Array.from({ length: lines ? SAMPLE_LINES : 1 }, (_, seed) => {
      const text = library.ccall("web_sample", "number", ["number", "number"], [SAMPLE_LENGTH, seed]);
      if (!text) throw lastError();
      return library.UTF8ToString(text);
    }).join("\n");
  }

  // The text is stored under the name of the user's file, so that the library's messages name that file.
  function start({ name, bytes, kind, preset, lines }) {
    library.FS.writeFile(name, bytes);
    try {
      call("web_start", name, kind, preset, lines);
    } finally {
      library.FS.unlink(name);
    }
  }

  // Unlike a timer, a message to oneself is not slowed in a tab that is hidden.
  const letMessagesIn = () => new Promise(resolve => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });

  const requests = {
    async train(request) {
      stopping = false;
      start(request);
      postMessage({ type: "started", ...figures(), sample: sample(request.lines) });
      while (!stopping && !figures().finished) {
        call("web_train", SLICE_SECONDS);
        const now = figures();
        postMessage({ type: "progress", ...now, sample: now.validated ? sample(request.lines) : null });
        await letMessagesIn();
      }
      postMessage({ type: "ended" });
    },
    stop() {
      stopping = true;
    },
    save() {
      call("web_save", "/tmp/model");
      postMessage({ type: "saved", bytes: library.FS.readFile("/tmp/model") });
    },
  };

  onmessage = async ({ data }) => {
    try {
      library = await loading;
      library.FS.chdir("/home/web_user");
      await requests[data.type](data);
    } catch (error) {
      postMessage({ type: data.type === "train" ? "ended" : "failed", fault: error.message });
    }
  };
}

// ---- The page. Whatever comes from the user's text reaches it only through textContent. ----

const element = id => document.getElementById(id);
const worker = new Worker(URL.createObjectURL(new Blob([element("library").textContent, `\n(${serve})();`])));
const PROMPT = element("text").placeholder, PREVIEW_BYTES = 600, LONGEST_SHOWN = 100000;
let files = [], training = false, reports = [], startedAt = 0;

// The library reads only UTF-8. A file that starts with a byte-order mark names its own encoding, and is decoded here.
async function asUtf8(blob) {
  const [first, second] = new Uint8Array(await blob.slice(0, 2).arrayBuffer());
  const encoding = { 0xEFBB: "utf-8", 0xFFFE: "utf-16le", 0xFEFF: "utf-16be" }[first << 8 | second];
  return encoding ? new Blob([new TextDecoder(encoding, { fatal: true }).decode(await blob.arrayBuffer())]) : blob;
}

const nameOf = some => some.length === 1 ? some[0].name : `${some.length} files`;

// A text box lays out all that it holds, which for a book takes seconds. So it shows only how the first file starts.
async function useFiles(chosen) {
  files = chosen;
  const size = files.reduce((sum, file) => sum + file.size, 0);
  element("source").textContent = files.length ? `${nameOf(files)}, ${size.toLocaleString("en")} bytes` : "";
  if (files.length) element("text").value = "";
  const preview = files.length && await asUtf8(files[0]).then(text => text.slice(0, PREVIEW_BYTES).text(), () => "");
  if (files === chosen) element("text").placeholder = preview || PROMPT;
}

function setTraining(now) {
  training = now;
  element("train").textContent = now ? "Stop" : "Train";
}

async function train() {
  const sources = files.length ? files : [new File([element("text").value], "the text")];
  setTraining(true);
  element("fault").textContent = "";
  startedAt = performance.now();
  try {
    const texts = await Promise.all(sources.map(asUtf8));
    const bytes = new Uint8Array(await new Blob(texts.flatMap((text, i) => i ? ["\n", text] : text)).arrayBuffer());
    if (bytes.length === 0) throw new Error("There is no text yet: paste one, or choose a file.");
    const settings = { kind: +element("kind").value, preset: +element("preset").value, lines: element("lines").checked };
    worker.postMessage({ type: "train", name: nameOf(sources), bytes, ...settings }, [bytes.buffer]);
  } catch (error) {
    show({ type: "ended", fault: error.message });
  }
}

function label(text, x, y, anchor) {
  const node = document.createElementNS(element("labels").namespaceURI, "text");
  for (const [name, value] of Object.entries({ x, y, "text-anchor": anchor })) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function drawCurves() {
  const LEFT = 34, RIGHT = 472, TOP = 8, BOTTOM = 228, { steps, bigramLoss } = reports[0];
  const trained = reports.map(at => [at.step, at.trainLoss]).filter(([, loss]) => Number.isFinite(loss));
  const held = reports.filter(at => at.validated).map(at => [at.step, at.valLoss]);
  const losses = [bigramLoss, ...[...trained, ...held].map(([, loss]) => loss)];
  const unit = Math.max(...losses) - Math.min(...losses) > 4 ? 1 : 0.5;
  const low = Math.floor(Math.min(...losses) / unit) * unit, high = (Math.floor(Math.max(...losses) / unit) + 1) * unit;
  const x = step => LEFT + (RIGHT - LEFT) * step / steps, y = loss => BOTTOM - (BOTTOM - TOP) * (loss - low) / (high - low);
  const line = points => points.map(([step, loss], i) => `${i ? "L" : "M"}${x(step)} ${y(loss)}`).join("");
  const ticks = Array.from({ length: (high - low) / unit + 1 }, (_, i) => low + i * unit);

  element("grid").setAttribute("d", ticks.map(loss => line([[0, loss], [steps, loss]])).join(""));
  element("bigram-line").setAttribute("d", line([[0, bigramLoss], [steps, bigramLoss]]));
  element("train-line").setAttribute("d", line(trained));
  element("held-line").setAttribute("d", line(held));
  element("held-dots").setAttribute("d", held.map(point => `${line([point])}h0`).join(""));
  element("labels").replaceChildren(...ticks.map(loss => label(loss.toFixed(1), LEFT - 6, y(loss) + 4, "end")),
    label("0", LEFT, BOTTOM + 17, "start"), label(`step ${steps}`, RIGHT, BOTTOM + 17, "end"));
}

// The first sample, one from early in the training, and the latest.
function drawSamples() {
  const all = reports.filter(at => at.sample !== null);
  element("samples").replaceChildren(...[...new Set([all[0], all[1] ?? all[0], all.at(-1)])].map(at => {
    const [box, title, text] = ["div", "p", "pre"].map(name => document.createElement(name));
    title.textContent = at.step ? `After step ${at.step}` : "Before training";
    text.textContent = at.sample;
    box.append(title, text);
    return box;
  }));
}

function showProgress(now) {
  reports.push(now);
  const seconds = (performance.now() - startedAt) / 1000;
  const loss = Number.isFinite(now.valLoss) ? `Validation loss ${now.valLoss.toFixed(3)} · ` : "";
  element("status").textContent =
    `${loss}${now.parameters.toLocaleString("en")} parameters\nStep ${now.step} of ${now.steps} · ${seconds.toFixed(0)} s`;
  element("download").disabled = now.step === 0;
  drawCurves();
  if (now.sample !== null) drawSamples();
}

function download(bytes) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = "model.safetensors";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function show(message) {
  if (message.fault) element("fault").textContent = message.fault;
  if (message.type === "started") reports = [];
  if (message.type === "started" || message.type === "progress") showProgress(message);
  if (message.type === "ended") setTraining(false);
  if (message.type === "saved") download(message.bytes);
}

worker.onmessage = ({ data }) => show(data);
worker.onerror = error => show({ type: "ended", fault: `The library cannot run in this browser: ${error.message}` });
element("train").onclick = () => training ? worker.postMessage({ type: "stop" }) : train();
element("download").onclick = () => worker.postMessage({ type: "save" });
element("choose").onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  if (target.files.length) useFiles([...target.files]);
  target.value = ""; // Choosing the same file again must count as a change.
};
element("text").oninput = () => useFiles([]);
element("text").onpaste = event => {
  const pasted = event.clipboardData.getData("text/plain"), { value, selectionStart, selectionEnd } = event.target;
  if (pasted.length <= LONGEST_SHOWN) return;
  event.preventDefault();
  useFiles([new File([value.slice(0, selectionStart), pasted, value.slice(selectionEnd)], "the pasted text")]);
};
document.ondragover = event => event.preventDefault();
document.ondrop = event => {
  if (event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  useFiles([...event.dataTransfer.files]);
};
