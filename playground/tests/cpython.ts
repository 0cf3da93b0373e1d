import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

const project = join(import.meta.dirname, "..", "..");
const venv = join(project, ".venv", "bin", "python");
const python = process.env.PYTHON ?? (existsSync(venv) ? venv : "python3");

type Reference = Record<"a" | "z" | "delta" | "db", number[][]> &
  Record<"w" | "dw", number[][][]> &
  Record<"loss" | "lossAfterStep" | "trainingLoss" | "heldOutLoss", number> & { x: number[] };

/** The package's numbers for a run, from outside the browser. */
export function inCPython(run: object): Reference {
  const script = join(import.meta.dirname, "reference.py");
  const env = { ...process.env, PYTHONPATH: project };
  return JSON.parse(execFileSync(python, [script, JSON.stringify(run)], { env, encoding: "utf8" }));
}
