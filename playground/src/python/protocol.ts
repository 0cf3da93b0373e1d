// What passes between the page and glue/api.py. Lists by layer start at 0, the input, as in the notes.

/** The network of "Play" and "One step", the one that the user's code trains, and the one for pictures. */
export type RunName = "points" | "own" | "pictures";
export type Point = [x0: number, x1: number, label: number];
/** A square of values from −127 to 127, row by row from the top. */
export type Square = Int8Array;
export type Losses = [epoch: number, training: number, heldOut: number];

export type Data =
  | { kind: "toy"; name: string; points: number; noise: number }
  | { kind: "points"; points: Point[]; labels: string[] }
  | { kind: "fashion" };

/** Everything that decides a run. */
export interface Recipe {
  data: Data;
  layers: number[];
  activation: string;
  rate: number;
  batch: number;
  seed: number;
  code?: string;
}

export interface Scatter {
  training: Point[];
  heldOut: Point[];
  labels: string[];
  reach: number;
}

export interface PlaneFrame {
  winner: Square;
  lead: Square;
  units: Square[][];
  dead: boolean[][];
  w: number[][][];
}

export interface GalleryFrame {
  weights: Square[];
  changes: Square[];
  mistakes: { picture: Square; truth: string; guess: string; confidence: number }[];
}

export interface Frame {
  losses: Losses[];
  accuracy: number;
  diverged?: string;
  scatter?: Scatter;
  plane?: PlaneFrame;
  gallery?: GalleryFrame;
}

/** `blame` is ∂C/∂a and `slope` is φ′(z); only hidden layers have them. */
export type WalkLayer = Record<"a" | "z" | "b" | "delta" | "db" | "movedB" | "blame" | "slope", number[]> &
  Record<"w" | "dw" | "movedW", number[][]>;

export interface Walk {
  point: number;
  x: number[];
  y: number[];
  layers: WalkLayer[];
  rate: number;
  loss: number;
  movedLoss: number;
}

/** w[layer][unit, source] */
export interface Weight {
  layer: number;
  unit: number;
  source: number;
}

export type Nudge = Record<"h" | "above" | "below" | "slope", number>;

export interface Check {
  checked: number;
  layers: { layer: number; wrong?: { name: string; entry: number[]; yours: number; nudged: number } }[];
}

export interface Diagnosis {
  epoch: number;
  findings: { kind: string; layers: number[]; evidence: string; advice: string }[];
  verdict: string;
  text: string;
}

export interface Table {
  points: Point[];
  labels: string[];
  axes: string[];
  notes: string[];
}

export interface Calls {
  start: (input: { run: RunName } & Recipe) => Frame;
  train: (input: { run: RunName; seconds: number }) => Frame;
  walk: (input: { run: RunName; point?: number }) => Walk;
  keepStep: (input: { run: RunName; point: number }) => Frame;
  nudge: (input: { run: RunName; point: number } & Weight) => Nudge;
  check: (input: { run: RunName }) => Check;
  diagnose: (input: { run: RunName }) => Diagnosis;
  readTable: (input: { name: string; content: Uint8Array }) => Table;
}

export interface Request {
  call: keyof Calls;
  input: { run?: RunName };
}

export interface Problem {
  message: string;
  /** In the user's code. */
  line?: number;
}

export interface Reply<Value = unknown> {
  value?: Value;
  problem?: Problem;
  printed?: string;
}

export type Status =
  { state: "loading"; share: number } | { state: "ready" } | { state: "failed"; message: string };

export type FromWorker = { status: Status } | { reply: Reply };
