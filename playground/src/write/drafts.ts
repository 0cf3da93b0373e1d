// The user's code stays in this browser. Each starter has its own draft, so trying another loses nothing.
const PREFIX = "backprop-playground:";
const thisVisit = new Map<string, string>(); // for a browser that refuses storage

export function recall(name: string): string | undefined {
  try {
    return thisVisit.get(name) ?? localStorage.getItem(PREFIX + name) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Whether it will outlive a reload. */
export function keep(name: string, text: string): boolean {
  thisVisit.set(name, text);
  try {
    localStorage.setItem(PREFIX + name, text);
    return true;
  } catch {
    return false;
  }
}
