/**
 * `remove`: a skill's folder and its entry, gone.
 * @module
 */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { checkOptions, texts } from "../../internal/options.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { isSecret } from "../../skill/files.js"
import { beginChange, editedPaths, type Step } from "./Change.js"
import type { LockError } from "./errors.js"
import { entriesNamed, type LockOptions, lockRules, openProject } from "./Project.js"
import { isOwnSource, pathOf, type Survey, survey } from "./Survey.js"

/** Which skills to remove. */
export interface RemoveOptions extends LockOptions {
  readonly names: ReadonlyArray<string>
}

/** What `remove` did. */
export interface Removed {
  readonly lock: string
  readonly skills: ReadonlyArray<{ readonly name: string; readonly folder: string }>
  /** Where the user's own files went. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** The whole folder goes. The user's work and secrets are saved, and installed packages and caches are not. */
export const removalOf = (installed: Survey): Step => ({
  installed,
  keep: [],
  save: [...editedPaths(installed), ...installed.own, ...installed.ignored.filter(isSecret)]
})

/** Removes skills and their entries. Edits and other files of the user's are saved beside the lock. */
export const remove: (options: RemoveOptions) => Effect.Effect<Removed, LockError> = Effect.fn("Authoring.remove")(
  function* (options: RemoveOptions) {
    checkOptions("remove", options, { ...lockRules, names: texts })
    const project = yield* openProject(options, {})
    const entries = yield* entriesNamed(project, options.names)
    const change = yield* beginChange(project)
    const [steps, diagnostics]: [Array<Step>, Array<Diagnostic>] = [[], [...change.diagnostics]]
    for (const entry of entries) {
      const files = entry.written.effectSkills?.files
      const installed = yield* survey(project, entry, [
        ...(files ? [files] : []),
        ...(change.record.get(pathOf(entry)) ?? [])
      ])
      if (installed.isAbsent) continue
      if (!isOwnSource(project, entry)) steps.push(removalOf(installed))
      else {
        const message = `The folder stays, since it is the source of "${entry.name}" and no copy.`
        diagnostics.push(warning("lock-files-kept", message, { path: installed.folder }))
      }
    }
    const saved = yield* change.commit({
      steps,
      entries: new Map(entries.map(({ name }) => [name, undefined])),
      notes: new Map(entries.map((entry) => [pathOf(entry), undefined]))
    })
    return {
      lock: project.path,
      skills: entries.map((entry) => ({ name: entry.name, folder: join(project.folder, pathOf(entry)) })),
      diagnostics: [...diagnostics, ...saved]
    }
  },
  Effect.scoped
)
