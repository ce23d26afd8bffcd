/**
 * What an operator is told about one provider while it runs. An outage, a recovery and a lost skill are each
 * logged once, however many cwds and retries meet them. Every line has an `event` annotation.
 * @module
 */
import * as Effect from "effect/Effect"
import { Lru } from "../internal/Lru.js"
import { listFew } from "../internal/text.js"
import type { Diagnostic } from "../skill/Diagnostic.js"
import { type SkillDescriptor, shownPathOf } from "../skill/Skill.js"

export interface ProviderLog {
  /** After each listing, with why it failed if it did. */
  readonly listed: (cwd: string, failure: Error | undefined) => Effect.Effect<void>
  /** For a cwd that is no longer listed. */
  readonly forget: (cwd: string) => void
  /** The names that a listing has lost and gained, with what the provider said about its skills. */
  readonly changed: (
    gone: ReadonlyArray<Pick<SkillDescriptor, "name" | "path">>,
    come: ReadonlyArray<Pick<SkillDescriptor, "name">>,
    diagnostics: () => ReadonlyArray<Diagnostic>
  ) => Effect.Effect<void>
  /** A model is not told why its read failed, so the log is, unless it knows of the outage already. */
  readonly readFailed: (failure: Error) => Effect.Effect<void>
}

const MAX_REMEMBERED = 10_000

const line = (log: typeof Effect.logInfo, event: string, message: string): Effect.Effect<void> =>
  Effect.annotateLogs(log(message), { event })

export const makeProviderLog = (provider: string): ProviderLog => {
  const failingFor = new Set<string>()
  const dropped = new Lru<true>(MAX_REMEMBERED)

  return {
    listed: (cwd, failure) =>
      Effect.suspend(() => {
        const wasDown = failingFor.size > 0
        if (failure !== undefined) failingFor.add(cwd)
        else failingFor.delete(cwd)
        if (wasDown === failingFor.size > 0) return Effect.void
        return failure === undefined
          ? line(Effect.logInfo, "provider-up", `Provider "${provider}" answers again.`)
          : line(
              Effect.logWarning,
              "provider-down",
              `Provider "${provider}" is down. Its last good listing stands, if it has one. ${failure.message}`
            )
      }),
    forget: (cwd) => void failingFor.delete(cwd),
    changed: (gone, come, diagnostics) =>
      Effect.suspend(() => {
        for (const { name } of come) dropped.delete(name)
        const news = gone.filter(({ name }) => dropped.get(name) === undefined)
        if (news.length === 0) return Effect.void
        for (const { name } of news) dropped.set(name, true, 1)
        const paths = new Set(news.map(shownPathOf))
        const cause = diagnostics().find(
          ({ severity, path }) => severity === "error" && path !== undefined && paths.has(path)
        )
        const what = `Provider "${provider}" no longer lists ${listFew(news.map(({ name }) => `"${name}"`))}.`
        return cause === undefined
          ? line(Effect.logInfo, "skill-dropped", what)
          : line(Effect.logWarning, "skill-dropped", `${what} ${cause.path}: ${cause.message}`)
      }),
    readFailed: (failure) =>
      Effect.suspend(() =>
        failingFor.size > 0 ? Effect.void : line(Effect.logWarning, "read-failed", failure.message)
      )
  }
}
