// NumPy for Pyodide comes from PyPI, through the user's own pip and its settings.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import lock from "pyodide/pyodide-lock.json" with { type: "json" };

const NUMPY = "2.6.0";
const PLATFORM = `pyemscripten_${lock.info.abi_version}_wasm32`;
const [MAJOR, MINOR] = lock.info.python.split(".");

function pythonWithPip(): string {
  const candidates = [process.env.PYTHON, "python3", "python", "py"].filter((name) => name !== undefined);
  const found = candidates.find((name) => spawnSync(name, ["-m", "pip", "--version"]).status === 0);
  if (!found) throw new Error("The build needs Python with pip. Install it, or set PYTHON to its path.");
  return found;
}

/** The path of the wheel in `folder`, which is downloaded the first time. */
export function numpyWheel(folder: string): string {
  const tag = `cp${MAJOR}${MINOR}`;
  const wheel = join(folder, `numpy-${NUMPY}-${tag}-${tag}-${PLATFORM}.whl`);
  if (existsSync(wheel)) return wheel;
  const download = ["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder];
  const target = ["--platform", PLATFORM, "--python-version", `${MAJOR}.${MINOR}`];
  spawnSync(pythonWithPip(), [...download, ...target, `numpy==${NUMPY}`], { stdio: "inherit" });
  if (!existsSync(wheel)) throw new Error(`pip could not download NumPy ${NUMPY} for ${PLATFORM}.`);
  return wheel;
}
