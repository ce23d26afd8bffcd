/**
 * What a skill would bring with it, as plain facts for whoever decides to install it. There is no score and no verdict:
 * a skill with no facts can still tell a model to do harm.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { cut } from "../internal/text.js"
import { sharedFiles } from "../service/exports.js"
import type { Skills } from "../service/Skills.js"
import { toAsciiCompatible } from "../skill/file/decodeText.js"
import { foldKey } from "../skill/file/keys.js"
import { parseSkillFile } from "../skill/file/parse.js"
import { defaultLimits, type Limits, resolveLimits } from "../skill/Limits.js"
import { SKILL_FILE } from "../skill/paths.js"
import { toolsAskedBy } from "../skill/Tool.js"
import { type ReadWholeError, readWholeSkill, type WholeFile } from "../skill/wholeSkill.js"
import { hexDigestOf } from "../system/digest.js"
import { textOf } from "./disk.js"
import { INVISIBLE } from "./validate/advice.js"

const KINDS = [
  "allowed-tool",
  "host-tool",
  "hook",
  "load-command",
  "executable",
  "script",
  "binary",
  "host",
  "comment",
  "invisible"
] as const

/** One thing that a skill's files hold. */
export interface Fact {
  /** A `script` is one by its name or first line, and has no executable bit. A `comment` is hidden in rendered Markdown. */
  readonly kind: (typeof KINDS)[number]
  /** The skill's own text, cut at 500 characters. Guard it before it reaches a terminal. */
  readonly value: string
  /** The first file that has it. */
  readonly path: string
  readonly line?: number | undefined
  /** In an update: the version before did not have it. */
  readonly isNew?: boolean | undefined
}

const MAX_VALUE = 500
const MAX_PER_KIND = 100

const MARKDOWN = /\.(?:md|mdx|markdown)$/i
const SCRIPT = /\.(?:sh|bash|zsh|fish|py|rb|pl|php|lua|[cm]?[jt]s|ps1|bat|cmd|vbs|applescript)$/i

const isScript = ({ path, content }: Omit<WholeFile, "executable">): boolean =>
  SCRIPT.test(path) || (content[0] === 0x23 && content[1] === 0x21)

/** A file's text, unless it is binary. One NUL in a page or a script must not hide the rest from a reviewer. */
export const readableText = (file: Omit<WholeFile, "executable">): string | undefined =>
  MARKDOWN.test(file.path) || isScript(file) || !toAsciiCompatible(file.content).includes(0)
    ? textOf(file.content)
    : undefined

// Each takes time in proportion to the text, also where nothing closes what it opens.
const HOST =
  /:\/\/(?:[^\s/\\?#"'<>`]{0,512}@)?([\p{L}\p{N}][\p{L}\p{N}._-]{0,252}|\[[\da-f:.]{2,45}\])|\bgit@([\w.-]{1,253}):/giu
const COMMENT = /<!--(.*?)(?:-->|$(?!.))|^ {0,3}\[[^\]\n]{0,200}\]: *(?:#|<>) +([^\n]+)/gms
const LOAD_COMMAND = /!(?=`([^`]+)`)|^[ \t]{0,40}(?:```|~~~)!(.*?)(?:```|~~~|$(?!.))/gms

type Note = (kind: Fact["kind"], value: string, line?: number) => void

/** Calls `use` with each match's first group that took part, and its line. */
const forEachMatch = (text: string, pattern: RegExp, use: (found: string, line: number) => void): void => {
  let [line, lineEnd] = [1, text.indexOf("\n")]
  for (const match of text.matchAll(pattern)) {
    for (; lineEnd >= 0 && lineEnd < match.index; line++) lineEnd = text.indexOf("\n", lineEnd + 1)
    const found = (match[1] ?? match[2])?.replace(/^[ \n]+/, "")
    if (found) use(found, line)
  }
}

const noteFrontmatter = ({ content }: WholeFile, note: Note): void => {
  const limits = { ...defaultLimits, skillFileBytes: content.length }
  const { fields } = parseSkillFile(content, { path: SKILL_FILE, folder: "skill", limits })
  for (const tool of fields?.allowedTools ?? []) note("allowed-tool", tool)
  for (const tool of toolsAskedBy(fields ?? {})) note("host-tool", tool)
  for (const [key, hooks] of Object.entries(fields?.frontmatter ?? {})) {
    if (foldKey(key) !== "hooks") continue
    if (!Predicate.isRecord(hooks)) note("hook", JSON.stringify(hooks))
    else
      for (const [event, all] of Object.entries(hooks))
        for (const each of [all].flat()) note("hook", `${event}: ${JSON.stringify(each)}`)
  }
}

/** Tag characters spell ASCII that no editor shows, so the text that they hide is given too. */
const noteInvisible = (path: string, text: string, note: Note): void => {
  const seen = new Set<string>()
  forEachMatch(text, INVISIBLE, (character, line) => {
    const point = character.codePointAt(0) ?? 0
    const name = point >= 0xe0000 ? "Tag characters" : `U+${point.toString(16).toUpperCase().padStart(4, "0")}`
    if (!seen.has(name)) note("invisible", `${name} in ${path}`, line)
    seen.add(name)
  })
  if (!seen.has("Tag characters")) return
  // Their second halves in UTF-16 end in the ASCII code.
  forEachMatch(text, /((?:\uDB40[\uDC20-\uDC7E]){1,2000})/g, (run, line) => {
    const spelt = run.replace(/\uDB40(.)/g, (_, half: string) => String.fromCharCode(half.charCodeAt(0) & 0x7f))
    note("invisible", `Tag characters that spell: ${spelt}`, line)
  })
}

const noteText = (file: WholeFile, text: string, note: Note): void => {
  const { path } = file
  if (path === SKILL_FILE) {
    noteFrontmatter(file, note)
    forEachMatch(text, LOAD_COMMAND, (command, line) => note("load-command", command.trimEnd(), line))
  }
  if (/(?:^|\/)hooks\.json$/i.test(path)) note("hook", `${path}: ${text.replace(/\s+/g, " ").trim()}`)
  forEachMatch(text, HOST, (host, line) => note("host", host.toLowerCase().replace(/\.$/, ""), line))
  if (MARKDOWN.test(path)) forEachMatch(text, COMMENT, (comment, line) => note("comment", comment.trimEnd(), line))
  noteInvisible(path, text, note)
}

const noteFile = (file: WholeFile, note: Note): void => {
  const { path, executable } = file
  const text = readableText(file)
  if (executable) note("executable", path)
  else if (isScript(file)) note("script", path)
  if (text === undefined) note("binary", path)
  else noteText(file, text, note)
}

/** The facts of one version of a skill, each once. */
export class Facts {
  private readonly found = new Map<string, Fact>()

  add(file: WholeFile): void {
    const { path } = file
    noteFile(file, (kind, whole, line) => {
      const isLong = whole.length > MAX_VALUE
      const key = `${kind} ${isLong ? hexDigestOf(whole) : whole}`
      // Files are read side by side, so their order must not decide which one is named.
      const first = this.found.get(key)?.path
      if (first !== undefined && (first === SKILL_FILE || (path !== SKILL_FILE && first <= path))) return
      const value = isLong ? `${cut(whole, MAX_VALUE)}… and ${whole.length - MAX_VALUE} more characters` : whole
      this.found.set(key, { kind, value, path, ...(line !== undefined && { line }) })
    })
  }

  /** By kind, with what is new since `before` first. Past a hundred of one kind, one last fact counts the rest. */
  list(before?: Facts): Array<Fact> {
    const all = Array.from(this.found, ([key, fact]) => (before ? { ...fact, isNew: !before.found.has(key) } : fact))
    const order = ({ isNew, path }: Fact): string => `${isNew ? 0 : 1}${path === SKILL_FILE ? "" : path}`
    return KINDS.flatMap((kind) => {
      const facts = all.filter((fact) => fact.kind === kind)
      facts.sort((left, right) => Number(order(left) > order(right)) - Number(order(left) < order(right)))
      const next = facts[MAX_PER_KIND]
      return next
        ? [...facts.slice(0, MAX_PER_KIND), { ...next, value: `… and ${facts.length - MAX_PER_KIND} more` }]
        : facts
    })
  }
}

/** Reads all of a skill's files but its secrets, and tells its `allowed-tools`, hooks, executables, hosts and hidden text. */
export const factsOf = Effect.fn("Authoring.factsOf")(function* (
  skills: Skills,
  name: string,
  options: { readonly cwd?: string | undefined; readonly limits?: Partial<Limits> | undefined } = {}
): Effect.fn.Return<ReadonlyArray<Fact>, ReadWholeError> {
  const facts = new Facts()
  yield* readWholeSkill(sharedFiles(skills, options.cwd), name, resolveLimits(options.limits), (file) =>
    Effect.sync(() => facts.add(file))
  )
  return facts.list()
})
