// The page's side of the worker. Problems come back as values, since most are the user's to read.
import type { Calls, FromWorker, Reply, Request, Status } from "./protocol.ts";

const PATIENCE_MS = 1000;

interface Listeners {
  status(status: Status): void;
  /** The user's code has kept Python busy for a while, or no longer does. */
  stuck(isStuck: boolean): void;
  printed(text: string): void;
}

export class Python {
  #listeners: Listeners;
  #worker: Worker;
  #waiting: { request: Request; resolve: (reply: Reply) => void }[] = [];
  #ready = false;
  #patience?: ReturnType<typeof setTimeout>;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
    this.#worker = this.#spawn();
  }

  call<Name extends keyof Calls>(call: Name, input: Parameters<Calls[Name]>[0]) {
    const { promise, resolve } = Promise.withResolvers<Reply>();
    const request = { call, input } as Request;
    this.#worker.postMessage(request);
    if (this.#waiting.push({ request, resolve }) === 1) this.#watchOldest();
    return promise as Promise<Reply<ReturnType<Calls[Name]>>>;
  }

  /** The one way to stop any code on a static host, which cannot share memory with its worker. */
  restart() {
    this.#worker.terminate();
    this.#worker = this.#spawn();
    for (const { resolve } of this.#waiting.splice(0)) resolve({});
    this.#watchOldest();
  }

  #spawn() {
    const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    this.#setStatus({ state: "loading", share: 0 });
    worker.onerror = () => this.#setStatus({ state: "failed", message: "its worker did not load" });
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      if ("status" in data) return this.#setStatus(data.status);
      if (data.reply.printed) this.#listeners.printed(data.reply.printed);
      this.#waiting.shift()?.resolve(data.reply);
      this.#watchOldest();
    };
    return worker;
  }

  #setStatus(status: Status) {
    this.#ready = status.state === "ready";
    this.#listeners.status(status);
    this.#watchOldest();
  }

  #watchOldest() {
    clearTimeout(this.#patience);
    this.#listeners.stuck(false);
    if (this.#ready && this.#waiting[0]?.request.input.run === "own") {
      this.#patience = setTimeout(() => this.#listeners.stuck(true), PATIENCE_MS);
    }
  }
}
