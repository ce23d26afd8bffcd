/**
 * `initFrom`: a skill from a Cursor rule, a Copilot instruction or prompt file, or a Claude command. The text is kept
 * as it is, and whatever a skill cannot do gets a warning.
 * @module
 */
import { basename, dirname, resolve, sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { oneLine } from "../agent/markup.js"
import { checkOptions, text as textRule } from "../internal/options.js"
import { listFew, shorten } from "../internal/text.js"
import { type Diagnostic, warning } from "../skill/Diagnostic.js"
import { decodeText, toAsciiCompatible } from "../skill/file/decodeText.js"
import { foldKey, knownKey } from "../skill/file/keys.js"
import { notUtf8, parseSkillFile } from "../skill/file/parse.js"
import { booleanOf, proseOf, textOf as wordsOf } from "../skill/file/values.js"
import { defaultLimits } from "../skill/Limits.js"
import { slug } from "../skill/names.js"
import { isSkillFileName } from "../skill/paths.js"
import type { SkillFields } from "../skill/Skill.js"
import { InvalidSkill } from "../skill/SkillError.js"
import { keyLines, readSource, type SkillSource } from "./disk.js"
import { createSkill, type InitOptions, initRules, type SkillNotCreated } from "./init.js"
import { bodyLineOf, MAX_DESCRIPTION } from "./validate/advice.js"
import { fileLinks } from "./validate/links.js"

/** Where a converted skill goes. A `description` replaces the file's own. */
export interface InitFromOptions extends InitOptions {
  /** Made from the file's name by default. */
  readonly name?: string | undefined
}

/** `standing` is a file of instructions that its tool sends with every request. */
type Kind = "rule" | "instructions" | "prompt" | "command" | "standing"

/** Each tool tells its files by their names and folders. */
const kindOf = (path: string): Kind | undefined => {
  const spelt = path.replaceAll(sep, "/").toLowerCase()
  if (/\/(?:\.cursorrules|copilot-instructions\.md|agents\.md|claude\.md)$/.test(spelt)) return "standing"
  if (spelt.endsWith(".instructions.md")) return "instructions"
  if (spelt.endsWith(".prompt.md")) return "prompt"
  if (spelt.endsWith(".mdc") || (spelt.includes("/.cursor/rules/") && spelt.endsWith(".md"))) return "rule"
  return spelt.endsWith(".md") ? "command" : undefined
}

const stemOf = (path: string): string =>
  /^rule\.md$/i.test(basename(path))
    ? basename(dirname(path))
    : basename(path).replace(/(?:\.instructions|\.prompt)?\.mdc?$/i, "")

const STAND_IN = "description: none"

interface Original extends SkillSource {
  readonly fields: SkillFields
  readonly description: string | undefined
}

/** These files need have no frontmatter and no description, so one that lacks either is given a stand-in. */
const completed = ({ text, diagnostics }: SkillSource): string | undefined => {
  const codes = diagnostics.map(({ code }) => code)
  if (codes.includes("frontmatter-missing")) return `---\n${STAND_IN}\n---\n${text}`
  if (!codes.includes("description-missing")) return undefined
  const emptyAt = keyLines(text).get("description")?.line
  const lines = text.split("\n").filter((_, at) => at + 1 !== emptyAt)
  return lines.join("\n").replace(/^[^\S\n]*-{3,}[^\S\n]*$/m, `---\n${STAND_IN}`)
}

/** The new file has its own name and description, and is valid YAML in UTF-8. */
const MENDED = /^(?:name-|yaml-repaired|comment-first|description-too-long|not-utf8)/

/** The file as the loader would read it, so that its repairs and restrictions hold here too. */
const readOriginal = (path: string): Either.Either<Original, InvalidSkill> => {
  const refuse = (reason: string, line?: number) => Either.left(new InvalidSkill({ path, line, reason }))
  const source = readSource(path, defaultLimits)
  const whole = completed(source)
  const bytes = whole === undefined ? source.bytes : new TextEncoder().encode(whole)
  const { fields, body, diagnostics } =
    bytes.length === 0 ? source : parseSkillFile(bytes, { path, folder: "original", limits: defaultLimits })
  // A stand-in moves the lines.
  const remarks: ReadonlyArray<Diagnostic> =
    whole === undefined ? diagnostics : diagnostics.map(({ line: _line, ...rest }) => rest)
  const cause = remarks.find(({ severity }) => severity === "error")
  if (fields === undefined) return refuse(cause?.message ?? "It cannot be read.", cause?.line)
  if (source.text.includes("\0")) return refuse("It is not text.")
  if (body === "") return refuse("It has no instructions.")
  const misread = decodeText(toAsciiCompatible(source.bytes)).isUtf8 ? [] : [notUtf8(path)]
  return Either.right({
    ...source,
    fields,
    body,
    description: whole === undefined ? fields.description : undefined,
    diagnostics: [...misread, ...remarks.filter(({ code }) => !MENDED.test(code))]
  })
}

/** The keys that have no typed field, and yet mean the same in a skill. */
const KEPT = new Set(["arguments", "disallowedtools"])
const PATTERN_KEYS = new Set(["globs", "applyto", "paths"])
const EVERY_FILE = /^(?:\*\*(?:\/\*)?|\*)$/

/** When the original was given to a model, which a skill can say only in words. */
const scopeOf = (kind: Kind, { frontmatter = {} }: SkillFields) => {
  const entries = Object.entries(frontmatter)
  const flagKey = entries.find(([key, value]) => foldKey(key) === "alwaysapply" && booleanOf(value))?.[0]
  const [patternKey, value] = entries.find(([key, each]) => PATTERN_KEYS.has(foldKey(key)) && proseOf(each, ", ")) ?? []
  const patterns = proseOf(value, ", ")
  const isAlways = kind === "standing" || flagKey !== undefined || EVERY_FILE.test(patterns ?? "")
  return { isAlways, key: flagKey ?? patternKey, patterns: isAlways ? undefined : patterns }
}

const IN_TEXT: ReadonlyArray<readonly [kinds: ReadonlyArray<Kind>, pattern: RegExp, fate: string]> = [
  [["command"], /(?<!\S)!`[^`\n]+`/g, "Loading a skill here runs no command. Tell the model to run it"],
  [["command"], /\$ARGUMENTS\b|\$[1-9](?![\w]|[.,]\d)/g, "Arguments are filled in only where the host turns that on"],
  [
    ["prompt", "instructions"],
    /\$\{(?:input:[^{}\n]{1,200}|selection|selectedText|file\w{0,30}|workspaceFolder\w{0,30})\}/g,
    "The editor's variables are not filled in. Say in words what is meant"
  ],
  [["prompt", "instructions"], /(?<![\w#])#(?:file|tool):[\w./-]*\w/g, "Nothing is attached. Say in words what to use"],
  [
    ["rule", "command", "standing"],
    /(?<!\S)@[\w./-]{1,200}\.[a-z]\w{0,7}\b|(?<=\]\()mdc:[^\s()]{1,200}/gi,
    "No file is attached. Copy each into the skill's folder, and link to it"
  ]
]

const notCarried = (message: string, path: string, line: number | undefined): Diagnostic =>
  warning("not-carried-over", message, { path, line })

/** What the body counts on its old tool to do. */
const lossesInText = (kind: Kind, original: Original): Array<Diagnostic> => {
  const { path, body } = original
  const firstLine = bodyLineOf(original)
  const shown = (texts: ReadonlyArray<string>): string => listFew([...new Set(texts)].map((each) => shorten(each, 80)))
  const marks = IN_TEXT.flatMap(([kinds, pattern, fate]) => {
    const matches = kinds.includes(kind) ? [...body.matchAll(pattern)] : []
    const line = firstLine + body.slice(0, matches[0]?.index ?? 0).split("\n").length - 1
    return matches.length === 0 ? [] : notCarried(`${fate}: ${shown(matches.map(([each]) => each))}`, path, line)
  })
  const links = fileLinks(body)
  const message = `Linked files were not copied. Put each in the skill's folder, and mend its link: ${shown(links.map(({ target }) => target))}`
  return links[0] === undefined ? marks : [...marks, notCarried(message, path, firstLine + links[0].line)]
}

const firstSentenceOf = (body: string): string =>
  shorten(oneLine(/^.*[\p{L}\p{N}].*$/mu.exec(body.slice(0, 4096))?.[0] ?? body).replace(/^(?:#+|[-*>]) /, ""), 200)

const convert = (
  kind: Kind,
  original: Original,
  given: string | undefined
): { readonly skill: Omit<SkillFields, "name">; readonly diagnostics: ReadonlyArray<Diagnostic> } => {
  const { path, fields, body } = original
  const keys = keyLines(original.text)
  const diagnostics = [...original.diagnostics]
  const lose = (message: string, key = ""): void =>
    void diagnostics.push(notCarried(message, path, keys.get(key)?.line))

  const stated = given ?? original.description
  let description = stated ?? firstSentenceOf(body)
  if (stated === undefined) {
    const message = "It has no description, so its first line is used. Say what the skill does and when to use it."
    diagnostics.push(warning("description-guessed", message, { path }))
  }
  const { isAlways, patterns, key: scopeKey } = scopeOf(kind, fields)
  if (isAlways) {
    const cure = 'A skill is loaded only when it is chosen. To have it always, name it in the agent\'s "preload".'
    lose(`"Always apply" was not carried over. ${cure}`, scopeKey)
  } else if (patterns !== undefined) {
    const longer = `${description.replace(/(?<=[\p{L}\p{N}])$/u, ".")} Use when working on files that match ${oneLine(patterns)}.`
    const fits = given === undefined && [...longer].length <= MAX_DESCRIPTION
    if (fits) description = longer
    const cure = fits ? "The description now names the patterns." : "Name the patterns in the description."
    lose(`"${scopeKey}" was not carried over, since no file loads a skill by itself. ${cure}`, scopeKey)
  }
  // Nothing but a person could call these up, and a conversion must not hand them to a model.
  const isUnprompted = (kind === "rule" || kind === "instructions") && original.description === undefined
  const isManual = kind === "prompt" || (isUnprompted && !isAlways && patterns === undefined)
  if (isManual && fields.modelInvocable !== false) {
    const message =
      'Only a person could invoke it, so the skill has "disable-model-invocation". Remove that to let a model choose it.'
    diagnostics.push(warning("kept-manual", message, { path }))
  }

  const entries = Object.entries(fields.frontmatter ?? {})
  for (const [key, value] of entries) {
    const folded = foldKey(key)
    const isRead = knownKey(key) !== undefined || KEPT.has(folded) || folded === "alwaysapply" || key === scopeKey
    const said = proseOf(value, ", ")
    if (!isRead && said !== undefined)
      lose(`"${shorten(key, 80)}: ${shorten(oneLine(said), 80)}" was not carried over.`, key)
  }
  const frontmatter = Object.fromEntries(entries.filter(([key]) => KEPT.has(foldKey(key))))
  return {
    skill: { ...fields, description, modelInvocable: isManual ? false : fields.modelInvocable, frontmatter },
    diagnostics: [...diagnostics, ...lossesInText(kind, original)]
  }
}

/**
 * Writes `ROOT/NAME/SKILL.md` from another tool's file, which it leaves as it is. It never overwrites. The diagnostics
 * point into that file, and say what was not carried over.
 */
export const initFrom = Effect.fn("Authoring.initFrom")(function* (
  file: string,
  options: InitFromOptions = {}
): Effect.fn.Return<
  { readonly name: string; readonly path: string; readonly diagnostics: ReadonlyArray<Diagnostic> },
  InvalidSkill | SkillNotCreated
> {
  checkOptions("initFrom", options, { ...initRules, name: textRule })
  const path = resolve(file)
  const kind = kindOf(path)
  if (isSkillFileName(basename(path))) return yield* new InvalidSkill({ path, reason: "It is a skill already." })
  if (kind === undefined) {
    const reason =
      "It is not a Cursor rule (.mdc, .cursorrules), a Copilot file (.instructions.md, .prompt.md) or a Claude command (.md)."
    return yield* new InvalidSkill({ path, reason })
  }
  const original = yield* readOriginal(path)
  const { skill, diagnostics } = convert(kind, original, options.description)
  const name = options.name ?? slug(wordsOf(original.fields.frontmatter?.name) ?? "") ?? slug(stemOf(path)) ?? ""
  return { ...(yield* createSkill({ ...skill, name, body: original.body }, options)), diagnostics }
})
