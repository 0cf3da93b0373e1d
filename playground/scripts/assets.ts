// Fills generated/ with what the page loads besides its own code: Python, the libraries and the pictures.
import { copyFileSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { loadPyodide, version } from "pyodide";
import { numpyWheel } from "./wheel.ts";

const playground = join(import.meta.dirname, "..");
const project = join(playground, "..");
const generated = join(playground, "generated");

function copyPublicFiles() {
  const folder = join(generated, "public");
  const runtime = join(folder, `pyodide-${version}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(runtime, { recursive: true });
  for (const file of ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"]) {
    copyFileSync(fileURLToPath(import.meta.resolve(`pyodide/${file}`)), join(runtime, file));
  }
  copyFileSync(join(project, "data", "fashion", "LICENSE"), join(folder, "fashion-mnist-licence.txt"));
}

/** The packing runs in Pyodide, since bytecode suits only the Python that made it. */
async function pack() {
  const pyodide = await loadPyodide();
  const copyIn = (from: string, pattern: string, to: string) => {
    for (const file of globSync(pattern, { cwd: from })) {
      const path = posix.join(to, ...file.split(sep));
      pyodide.FS.mkdirTree(posix.dirname(path));
      pyodide.FS.writeFile(path, readFileSync(join(from, file)));
    }
  };
  pyodide.unpackArchive(new Uint8Array(readFileSync(numpyWheel(generated))), "zip", { extractDir: "/site" });
  copyIn(project, "backprop/**/*.py", "/site");
  copyIn(playground, "glue/*.py", "/site");
  copyIn(join(project, "data"), "fashion/*.gz", "/");
  pyodide.runPython(readFileSync(join(import.meta.dirname, "pack.py"), "utf8"));
  for (const file of ["stdlib.zip", "libraries.zip", "fashion.npz"]) {
    writeFileSync(join(generated, file), pyodide.FS.readFile(`/tmp/${file}`));
  }
}

copyPublicFiles();
await pack();
