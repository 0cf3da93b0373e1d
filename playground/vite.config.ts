import { statSync } from "node:fs";
import { version } from "pyodide";
import { defineConfig } from "vite";

const pyodideFolder = `pyodide-${version}`;
const fetchedAtStart = [`public/${pyodideFolder}/pyodide.asm.wasm`, "stdlib.zip", "libraries.zip"];
const sizeOf = (file: string) => statSync(new URL(`generated/${file}`, import.meta.url)).size;

export default defineConfig({
  base: "./", // so that the site works from any folder of any host
  publicDir: "generated/public",
  worker: { format: "es" },
  build: { assetsInlineLimit: 0 },
  define: {
    PYODIDE_FOLDER: JSON.stringify(pyodideFolder),
    BYTES_TO_LOAD: fetchedAtStart.reduce((sum, file) => sum + sizeOf(file), 0),
  },
});
