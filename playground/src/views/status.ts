// The loading bar, the buttons that drive training, and the figures beside them.
import { byId, setText } from "../dom.ts";
import type { Status } from "../python/protocol.ts";
import type { Trainer } from "../trainer.ts";
import { format, percent } from "./notation.ts";

export function showLoading(status: Status) {
  if (document.body.dataset.python === "failed" && status.state === "loading" && status.share > 0) return;
  document.body.dataset.python = status.state;
  const bar = byId<HTMLProgressElement>("loading-bar");
  if (status.state === "failed") {
    setText("loading-text", `Python could not run (${status.message}). Reload the page to try again.`);
  } else if (status.state === "loading") {
    if (status.share < 1) bar.value = status.share;
    else bar.removeAttribute("value");
    setText("loading-text", status.share < 1 ? "Fetching Python and NumPy…" : "Starting Python…");
  }
}

/** `mayStartAfresh` is for the editor, where Play first runs whatever the code has become. */
export function showTraining(trainer: Trainer, mayStartAfresh: boolean) {
  const latest = trainer.losses.at(-1);
  const blocked = !trainer.canTrain && !mayStartAfresh;
  byId("play").dataset.playing = String(trainer.playing);
  setText("play-text", trainer.playing ? "Pause" : "Play");
  byId<HTMLButtonElement>("play").disabled = blocked && !trainer.starting;
  byId<HTMLButtonElement>("step").disabled = blocked;
  byId("stage").ariaBusy = String(trainer.starting);
  setText("epoch", String(latest?.[0] ?? 0));
  setText("training-loss", latest ? format(latest[1]) : "–");
  setText("held-out-loss", latest ? format(latest[2]) : "–");
  setText("accuracy", trainer.frame ? percent(trainer.frame.accuracy) : "–");
}
