// Python's own thread. It answers requests one at a time, in the order they came.
import type { PyodideAPI } from "pyodide";
import fashionUrl from "../../generated/fashion.npz?url";
import librariesUrl from "../../generated/libraries.zip?url";
import stdLibURL from "../../generated/stdlib.zip?url";
import type { FromWorker, Reply, Request } from "./protocol.ts";

// Both are set in vite.config.ts.
declare const PYODIDE_FOLDER: string;
declare const BYTES_TO_LOAD: number;

const FASHION_FILE = "/tmp/fashion.npz";
const send = (message: FromWorker) => postMessage(message);
const fail = (error: unknown) => send({ status: { state: "failed", message: String(error) } });

/** Pyodide reports no progress, and only logs a failed download, so we watch what it fetches. */
function watchDownloads(): () => void {
  const plainFetch = fetch;
  let loaded = 0;
  const write = (chunk: Uint8Array) => {
    loaded += chunk.length;
    if (globalThis.fetch === plainFetch) return; // Python was ready before the count had caught up
    send({ status: { state: "loading", share: Math.min(1, loaded / BYTES_TO_LOAD) } });
  };
  globalThis.fetch = (...request) => {
    const response = plainFetch(...request).then(ifFound);
    response.then((found) => found.clone().body?.pipeTo(new WritableStream({ write }))).catch(fail);
    return response;
  };
  return () => (globalThis.fetch = plainFetch);
}

function ifFound(response: Response): Response {
  if (!response.ok) throw new Error(`${response.url} gave ${response.status}`);
  return response;
}

const download = async (url: string) => ifFound(await fetch(url)).arrayBuffer();

async function boot(): Promise<PyodideAPI> {
  const stopWatching = watchDownloads();
  const indexURL = new URL(`../${PYODIDE_FOLDER}/`, location.href).href;
  const libraries = download(librariesUrl);
  const { loadPyodide }: typeof import("pyodide") = await import(/* @vite-ignore */ `${indexURL}pyodide.mjs`);
  const pyodide = await loadPyodide({ indexURL, stdLibURL, env: { PYTHONPATH: "/site" } });
  pyodide.unpackArchive(await libraries, "zip", { extractDir: "/site" });
  pyodide.runPython("import importlib; importlib.invalidate_caches(); from glue.api import answer");
  stopWatching();
  send({ status: { state: "ready" } });
  return pyodide;
}

async function answer(pyodide: PyodideAPI, { call, input }: Request): Promise<Reply> {
  if (input.run === "pictures" && !pyodide.FS.analyzePath(FASHION_FILE).exists) {
    try {
      pyodide.FS.writeFile(FASHION_FILE, new Uint8Array(await download(fashionUrl)));
    } catch {
      return { problem: { message: "The pictures could not be fetched. Press Reset to try again." } };
    }
  }
  const [inPython, pythonInput] = [pyodide.globals.get("answer"), pyodide.toPy(input)];
  const reply = inPython(call, pythonInput);
  try {
    return reply.toJs({ dict_converter: Object.fromEntries, create_pyproxies: false });
  } finally {
    for (const proxy of [reply, pythonInput, inPython]) proxy.destroy();
  }
}

const booted = boot();
let queue: Promise<unknown> = booted.catch(fail);
addEventListener("message", ({ data }: MessageEvent<Request>) => {
  queue = queue.then(async () => send({ reply: await answer(await booted, data) })).catch(fail);
});
