/**
 * `update`: the locked skills as their sources have them now, after a look at what has changed.
 * @module
 */
import * as Effect from "effect/Effect"
import { checkOptions, texts } from "../../internal/options.js"
import { error } from "../../skill/Diagnostic.js"
import { beginChange } from "./Change.js"
import type { LockError } from "./errors.js"
import { fetchEntries } from "./fetch.js"
import { type Installation, type InstallOptions, install, installRules } from "./install.js"
import { identityOf } from "./Origin.js"
import { entriesNamed, makeProgress, openProject } from "./Project.js"

/** Which skills to update. */
export interface UpdateOptions extends InstallOptions {
  /** All of the lock's by default. */
  readonly names?: ReadonlyArray<string> | undefined
}

/**
 * Moves skills to what their refs, sites and folders have now. It stops if that would replace a local edit, and keeps
 * the files that only the user has.
 */
export const update: (options?: UpdateOptions) => Effect.Effect<Installation, LockError> = Effect.fn(
  "Authoring.update"
)(function* (options: UpdateOptions = {}) {
  checkOptions("update", options, { ...installRules, names: texts })
  const project = yield* openProject(options, { isReadOnly: options.dryRun })
  const entries = options.names ? yield* entriesNamed(project, options.names) : [...project.lock.entries.values()]
  const change = yield* beginChange(project)
  const [fetched, foreign] = yield* fetchEntries(project, entries, {
    version: "latest",
    acceptsMovedTags: options.force,
    draftFor: change.draftFor,
    onCopied: makeProgress(project, entries.length)
  })
  const gone = fetched
    .filter(({ copy }) => copy === undefined)
    .map(({ entry: { name }, upstream }) => {
      const message = `${identityOf(upstream.origin)} no longer has "${name}", which stays as it is. To drop it, run "effect-skills remove ${name}".`
      return error("lock-skill-gone", message, { path: project.path })
    })
  const arrivals = fetched.flatMap(({ entry, upstream, copy }) =>
    copy ? [{ previous: entry, entry, upstream, copy }] : []
  )
  const installation = yield* install(project, change, arrivals, options)
  const skipped = [...foreign, ...gone]
  return { ...installation, passed: skipped.length === 0, diagnostics: [...skipped, ...installation.diagnostics] }
}, Effect.scoped)
