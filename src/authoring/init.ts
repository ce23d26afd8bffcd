/**
 * `init`: a new skill that is valid under the specification.
 * @module
 */
import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { checkKnownOptions, flag, keysOnly, type Rules, text } from "../internal/options.js"
import { codeOf } from "../internal/problems.js"
import { renderSkillFile } from "../skill/file/render.js"
import { evaluationKindOf } from "../skill/files.js"
import { NAME_RULE, slug, validName } from "../skill/names.js"
import { isSkillFileName, SKILL_FILE } from "../skill/paths.js"
import type { SkillFields } from "../skill/Skill.js"
import { InvalidSkill } from "../skill/SkillError.js"
import { entriesOf } from "./disk.js"
import { evaluationFilesIn, starterTriggers } from "./eval/files.js"
import { MAX_DESCRIPTION, PLACEHOLDER } from "./validate/advice.js"

/** The skill is there already, or its file cannot be written. Nothing was overwritten. */
export class SkillNotCreated extends Schema.TaggedError<SkillNotCreated>()("SkillNotCreated", {
  path: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot create ${this.path}: ${this.reason}. Choose another name or folder.`
  }
}

/** Where a new skill goes, and what it says of itself. */
export interface InitOptions {
  /** The folder of skills that gets it. The working directory by default. */
  readonly root?: string | undefined
  /** A placeholder by default, which `validate` points out. */
  readonly description?: string | undefined
  /** Also writes `evals/trigger-evals.json`, with placeholders for the author's queries. */
  readonly triggers?: boolean | undefined
}

const outline = (name: string): string => `# ${name}

## Steps

1. Say what to do first. Write for a capable reader who is new to this task.
2. Say how to check the result.

## Example

Show one request and a good answer to it.`

const writeNew = (path: string, content: string): Effect.Effect<void, SkillNotCreated> =>
  Effect.try({
    try: () => {
      fs.mkdirSync(dirname(path), { recursive: true })
      fs.writeFileSync(path, content, { flag: "wx" })
    },
    catch: (cause) => {
      const code = codeOf(cause) ?? String(cause)
      const reason = code === "EEXIST" || code === "ENOTDIR" ? "a file is in the way" : `the system reports ${code}`
      return new SkillNotCreated({ path, reason })
    }
  })

export const initRules: Rules<InitOptions> = { root: text, description: text, triggers: flag }

interface Created {
  readonly name: string
  readonly path: string
}

/** Writes a new skill's files, unless any of them is there already. */
export const createSkill = Effect.fnUntraced(function* (
  skill: SkillFields & { readonly body: string },
  { root = ".", triggers }: InitOptions
): Effect.fn.Return<Created, InvalidSkill | SkillNotCreated> {
  const name = validName(skill.name)
  if (name === undefined) {
    const near = slug(skill.name)
    const reason = `A name has ${NAME_RULE}.${near === undefined ? "" : ` Try "${near}".`}`
    return yield* new InvalidSkill({ skill: skill.name, reason })
  }
  if (skill.description.trim() === "" || [...skill.description].length > MAX_DESCRIPTION) {
    return yield* new InvalidSkill({ skill: name, reason: `A description has 1 to ${MAX_DESCRIPTION} characters.` })
  }
  const folder = resolve(root, name)
  const existing =
    entriesOf(folder).find((entry) => isSkillFileName(entry.name))?.name ??
    (triggers ? evaluationFilesIn(folder).find((each) => evaluationKindOf(each) === "triggers") : undefined)
  if (existing) return yield* new SkillNotCreated({ path: join(folder, existing), reason: "it exists already" })
  const path = join(folder, SKILL_FILE)
  // `SKILL.md` is last, so that a failure leaves no skill behind.
  if (triggers) yield* writeNew(join(folder, starterTriggers.path), starterTriggers.text)
  yield* writeNew(path, renderSkillFile({ ...skill, name }))
  return { name, path }
})

/** Writes `ROOT/NAME/SKILL.md`, valid under the specification, and gives its path. It never overwrites. */
export const init = Effect.fn("Authoring.init")(function* (
  requested: string,
  options: InitOptions = {}
): Effect.fn.Return<{ readonly name: string; readonly path: string }, InvalidSkill | SkillNotCreated> {
  checkKnownOptions("init", options, keysOnly(...Object.keys(initRules)))
  const { description = PLACEHOLDER } = options
  return yield* createSkill({ name: requested, description, body: outline(validName(requested) ?? "") }, options)
})
