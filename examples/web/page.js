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

  // The library's messages then name the user's file.
  function start({ name, bytes, kind, preset, lines }) {
    const path = name;
    library.FS.writeFile(path, bytes);
    try {
      call("web_start", path, kind, preset, lines);
    } finally {
      library.FS.unlink(path);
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
let file = null, training = false, reports = [], startedAt = 0;

// A text box lays out all that it holds, which for a book takes seconds. So it shows only how a file starts.
async function useFile(chosen) {
  file = chosen;
  element("source").textContent = file ? `${file.name}, ${file.size.toLocaleString("en")} bytes` : "";
  if (file) element("text").value = "";
  const preview = file && await file.slice(0, PREVIEW_BYTES).text().catch(() => "");
  if (file === chosen) element("text").placeholder = preview || PROMPT;
}

function setTraining(now) {
  training = now;
  element("train").textContent = now ? "Stop" : "Train";
}

async function train() {
  const source = file ?? new File([element("text").value], "the text");
  setTraining(true);
  element("fault").textContent = "";
  startedAt = performance.now();
  try {
    const bytes = new Uint8Array(await source.arrayBuffer());
    if (bytes.length === 0) throw new Error("There is no text yet: paste one, or choose a file.");
    const settings = { kind: +element("kind").value, preset: +element("preset").value, lines: element("lines").checked };
    worker.postMessage({ type: "train", name: source.name, bytes, ...settings }, [bytes.buffer]);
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
    `${loss}step ${now.step} of ${now.steps} · ${now.parameters.toLocaleString("en")} parameters · ${seconds.toFixed(0)} s`;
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
  if (target.files.length) useFile(target.files[0]);
  target.value = ""; // Choosing the same file again must count as a change.
};
element("text").oninput = () => useFile(null);
element("text").onpaste = event => {
  const pasted = event.clipboardData.getData("text/plain"), { value, selectionStart, selectionEnd } = event.target;
  if (pasted.length <= LONGEST_SHOWN) return;
  event.preventDefault();
  useFile(new File([value.slice(0, selectionStart), pasted, value.slice(selectionEnd)], "the pasted text"));
};
document.ondragover = event => event.preventDefault();
document.ondrop = event => {
  const { files } = event.dataTransfer;
  if (files.length === 0) return;
  event.preventDefault();
  useFile(files.length === 1 ? files[0] : new File([...files].flatMap(each => [each, "\n"]), `${files.length} files`));
};
