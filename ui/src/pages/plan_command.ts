// A typed `stb build` command, as the parameters of the Plan page's address.

const FIXED = [
  "--project-dir",
  "--target",
  "--vars",
  "--host",
  "--port",
  "--username",
  "--password",
  "--database",
];

/** They change nothing in a plan. The page always shows whole diffs, and always asks. */
const WITHOUT_EFFECT = ["--auto-approve", "--verbose", "-v", "--json", "--events"];

/** The address's parameter for each option that takes a value, and for each that takes none. */
const TAKERS = new Map([
  ["--select", "select"],
  ["-s", "select"],
  ["--start-time", "start"],
  ["--keep-before", "keep"],
  ["--rebuild", "rebuild"],
  ["--deployment-id", "id"],
]);
const SWITCHES = new Map([
  ["--changed", "changed"],
  ["--include-missing-upstream", "upstream"],
  ["--full-refresh", "full"],
  ["--no-replay", "forward"],
  ["--allow-history-loss", "loss"],
]);

/** As a shell splits them. A pasted line break has become a space, so a `\` before one is dropped. */
function wordsOf(text: string): string[] {
  const word = /(?:"[^"]*"|'[^']*'|\\\S|[^\s"'\\])+/g;
  if (/["']/.test(text.replace(word, ""))) throw "A quote is not closed.";
  return (text.match(word) ?? []).map((it) => it.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, "$1$2$3"));
}

/** Each option with the words that follow it. */
function optionsOf(words: string[]): [name: string, ...values: string[]][] {
  const options: [string, ...string[]][] = [];
  for (const word of words) {
    const [name = "", ...rest] = word.split("=");
    const last = options.at(-1);
    if (word.startsWith("-")) options.push(rest.length > 0 ? [name, rest.join("=")] : [name]);
    else if (last) last.push(word);
    else throw "Only stb build can be planned here. Name models after --select.";
  }
  return options;
}

type Found = Record<string, string | boolean>;

function take(found: Found, name: string, values: string[]): void {
  const [taker, flag, value] = [TAKERS.get(name), SWITCHES.get(name), values.join(" ").trim()];
  if (FIXED.includes(name)) throw `${name} is fixed by how stb dev was started.`;
  if (name === "--confirm") throw "--confirm cannot be used here; Build asks for that word.";
  if (!taker && !flag && !WITHOUT_EFFECT.includes(name)) throw `${name} cannot be used here.`;
  if (taker && !value) throw `${name} needs a value.`;
  if (!taker && values.length > 0) throw `${name} takes no value.`;
  if (taker) found[taker] = taker === "select" ? `${found.select} ${value}`.trim() : value;
  if (flag) found[flag] = true;
}

/** Throws the reason if it cannot be taken. */
export function readCommand(text: string, hasDirectModels: boolean): Found {
  const found: Found = Object.fromEntries(
    [...TAKERS.values(), ...SWITCHES.values()].map((name) => [name, ""]),
  );
  for (const [name, ...values] of optionsOf(
    wordsOf(text.replace(/^\s*(\$\s+)?stb\s+(build|plan)(?!\S)/, "")),
  ))
    take(found, name, values);
  const { changed, ...rest } = found;
  if (changed && found.select) throw "--select and --changed exclude each other.";
  if (changed && !hasDirectModels) throw "--changed is for direct models, and there are none.";
  if (found.full && !found.select) throw "--full-refresh needs --select.";
  for (const name of ["--start-time", "--no-replay", "--include-missing-upstream"]) {
    if (!changed && !found.select && found[TAKERS.get(name) ?? SWITCHES.get(name) ?? ""])
      throw `${name} needs --select or --changed.`;
  }
  return { ...rest, scope: changed ? "changed" : found.select ? "selected" : "all" };
}
