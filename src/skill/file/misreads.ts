import { warning } from "../Diagnostic.js"
import { type Entry, entryOf, toEntries, toLines } from "./entries.js"
import type { Frontmatter } from "./Frontmatter.js"
import { isFlag, knownKey } from "./keys.js"

const PROSE_KEYS: ReadonlySet<unknown> = new Set(["description", "when_to_use", "when_not_to_use", "argument-hint"])

/** Two spaces before `#` and one after it are how a comment is written on purpose. */
const cuttingHash = /\S #|\s#\S/

const cutLine = ({ value, first, below }: Entry): number | undefined => {
  if (/^["'|>[{#]/.test(value || (below[0]?.text ?? ""))) return undefined
  if (cuttingHash.test(value)) return first.at
  return below.find(
    ({ text, indent }) => indent > first.indent && (/^#\w/.test(text) || (/^\w/.test(text) && cuttingHash.test(text)))
  )?.at
}

/** Warns of valid YAML that says something other than it seems to. The value stays what every other client reads. */
export const reportMisreads = ({ yaml, text, at, diagnostics }: Frontmatter): void => {
  if (yaml.isPlain && !text.includes(":\\")) return
  const repaired = new Set(yaml.diagnostics.map(({ line }) => line))
  for (const entry of toEntries(toLines(text))) {
    const { key, value, first } = entry
    if (!PROSE_KEYS.has(knownKey(key)) || repaired.has(at(first.at).line)) continue
    const cut = cutLine(entry)
    if (cut !== undefined) {
      const message = `"#" begins a comment, which cuts "${key}" short. Put the value in quotes.`
      diagnostics.push(warning("value-misread", message, at(cut)))
    } else if (value[0] === '"' && /\b[C-Z]:\\[abefnrtv][a-z]/.test(value)) {
      const message = `A backslash in double quotes begins an escape, which garbles the path in "${key}". Use single quotes.`
      diagnostics.push(warning("value-misread", message, at(first.at)))
    }
  }
}

/** Warns where a skill depends on a spelling that other clients ignore. */
export const reportSpellings = ({ spellings, text, at, diagnostics }: Frontmatter): void => {
  for (const key of spellings.keys()) {
    const spelling = spellings.get(key)?.[0] ?? key
    if (spelling === key || !(isFlag(key) || key === "name" || key === "description" || key === "metadata")) continue
    const message = `"${spelling}" was read as "${key}". Spell it so, or other clients will ignore it.`
    diagnostics.push(warning("key-near-miss", message, at(entryOf(text, spelling)?.first.at ?? -1)))
  }
}
