// Choosing a CSV file. It is read by Python in this browser, and goes nowhere else.
import { byId, onClick } from "../dom.ts";
import type { Python } from "../python/client.ts";
import type { Reply, Table } from "../python/protocol.ts";

const MOST_BYTES = 1_000_000;

async function read(python: Python, file: File): Promise<Reply<Table>> {
  if (file.size > MOST_BYTES) return { problem: { message: `${file.name} is over the limit of 1 MB.` } };
  const content = await file.bytes().catch(() => undefined);
  if (!content) return { problem: { message: `${file.name} could not be opened.` } };
  return python.call("readTable", { name: file.name, content });
}

export function onUpload(python: Python, finished: (name: string, reply: Reply<Table>) => void) {
  const input = byId<HTMLInputElement>("file");
  onClick("choose-file", () => input.click());
  input.onchange = async () => {
    const file = input.files?.[0];
    if (!file) return;
    input.value = ""; // so that the same file can be chosen again, once it is mended
    finished(file.name, await read(python, file));
  };
}
