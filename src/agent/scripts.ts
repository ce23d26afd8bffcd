/**
 * What a model is told about running a skill's scripts: with which tool, and in which folder they are found.
 * @module
 */
import * as Effect from "effect/Effect"
import type { Behind } from "../service/Snapshot.js"
import { isMounted, type Resource, type SkillDescriptor } from "../skill/Skill.js"
import type { Runners } from "../skill/Tool.js"
import { type Access, toolBearing } from "./Access.js"

/** The sandbox as one load meets it. */
export interface Sandboxing {
  /** Where commands find this skill, once the skill that runs them is loaded. */
  readonly folder: string | undefined
  /** What to say of the skill's scripts, if it has any and something can run them. */
  readonly howToRun: (files: ReadonlyArray<Resource>) => Effect.Effect<string | undefined>
  /** For the skill that runs commands: where those that were loaded before it are now. */
  readonly moved: string | undefined
}

const SCRIPT = /^(?:scripts|bin)\/|\.(?:sh|bash|py|[cm]?js|rb|pl)$/i

const hasAny = ({ commands, scripts }: Runners): boolean => (commands ?? scripts) !== undefined

const adviceFor = (skill: SkillDescriptor, { commands, scripts }: Runners): string | undefined => {
  if (commands === undefined || !isMounted(skill))
    return scripts && `Run its scripts with ${scripts}, giving "${skill.name}" as the skill.`
  const folder = commands.folderOf(skill.name)
  return (
    `Run its scripts with ${commands.tool}, which finds this skill read-only at ${folder}. Relative paths and folder ` +
    `variables in its text mean that folder, so write ${folder}/ before them. Keep your own files in the work folder.`
  )
}

/** `loaded` are the skills that the model has beside this one. */
export const sandboxing = (
  access: Access,
  { runnersOf }: Behind,
  skill: SkillDescriptor,
  loaded: ReadonlyArray<SkillDescriptor>
): Sandboxing => {
  const own = runnersOf(skill)
  const runners = [...loaded.map(runnersOf), own].find(hasAny)
  const commands = runners?.commands
  const earlier = loaded.filter((each) => each.name !== skill.name && isMounted(each))
  const folders = own.commands ? earlier.map(({ name }) => own.commands?.folderOf(name)) : []
  return {
    folder: commands && isMounted(skill) ? commands.folderOf(skill.name) : undefined,
    moved:
      folders.length === 0
        ? undefined
        : `Commands find the skills that are loaded at ${folders.join(", ")}, and not in any folder that you were told before.`,
    howToRun: Effect.fnUntraced(function* (files) {
      if (!files.some(({ path, executable }) => executable || SCRIPT.test(path))) return undefined
      if (runners !== undefined) return adviceFor(skill, runners)
      const runner = (yield* toolBearing(access, "model")).find((each) => hasAny(runnersOf(each)))
      return runner && `To run its scripts, first load the skill "${runner.name}".`
    })
  }
}
