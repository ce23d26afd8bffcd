/**
 * `init`: a new skill that is valid under the specification.
 * @module
 */
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { checkKnownOptions, keysOnly } from "../internal/options.js"
import { renderSkillFile } from "../skill/file/render.js"
import { NAME_RULE, slug, validName } from "../skill/names.js"
import { isSkillFileName, SKILL_FILE } from "../skill/paths.js"
import { InvalidSkill } from "../skill/SkillError.js"
import { codeOf, entriesOf } from "./disk.js"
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
}

const outline = (name: string): string => `# ${name}

## Steps

1. Say what to do first. Write for a capable reader who is new to this task.
2. Say how to check the result.

## Example

Show one request and a good answer to it.`

/** Writes `ROOT/NAME/SKILL.md`, valid under the specification, and gives its path. It never overwrites. */
export const init = Effect.fn("Authoring.init")(function* (
  requested: string,
  options: InitOptions = {}
): Effect.fn.Return<{ readonly name: string; readonly path: string }, InvalidSkill | SkillNotCreated> {
  checkKnownOptions("init", options, keysOnly("root", "description"))
  const { root = ".", description = PLACEHOLDER } = options
  const name = validName(requested)
  if (name === undefined) {
    const near = slug(requested)
    const reason = `A name has ${NAME_RULE}.${near === undefined ? "" : ` Try "${near}".`}`
    return yield* new InvalidSkill({ skill: requested, reason })
  }
  if (description.trim() === "" || [...description].length > MAX_DESCRIPTION) {
    return yield* new InvalidSkill({ skill: name, reason: `A description has 1 to ${MAX_DESCRIPTION} characters.` })
  }
  const folder = resolve(root, name)
  const existing = entriesOf(folder).find((entry) => isSkillFileName(entry.name))
  const path = join(folder, existing?.name ?? SKILL_FILE)
  if (existing) return yield* new SkillNotCreated({ path, reason: "it exists already" })
  yield* Effect.try({
    try: () => {
      fs.mkdirSync(folder, { recursive: true })
      fs.writeFileSync(path, renderSkillFile({ name, description, body: outline(name) }), { flag: "wx" })
    },
    catch: (cause) => {
      const code = codeOf(cause)
      const reason = code === "EEXIST" || code === "ENOTDIR" ? "a file is in the way" : `the system reports ${code}`
      return new SkillNotCreated({ path, reason })
    }
  })
  return { name, path }
})
