/**
 * What a running server logs about its catalog: how many skills it has, each source's release, and new diagnostics.
 * The service itself logs outages and recoveries, as it meets them.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { counted } from "../internal/text.js"
import { SkillService } from "../service/SkillService.js"
import { offeredAs, type Snapshot } from "../service/Snapshot.js"
import type { Diagnostic } from "../skill/Diagnostic.js"
import { lookupKey } from "../skill/names.js"
import { isOpenTo } from "../skill/Skill.js"
import { foldWarnings } from "./diagnostics.js"
import { oneLine } from "./output.js"

const line = (log: typeof Effect.logInfo, event: string, message: string, more = {}): Effect.Effect<void> =>
  Effect.annotateLogs(log(oneLine(message)), { event, ...more })

const keyOf = ({ code, path, message }: Diagnostic): string => JSON.stringify([code, path, message])

const logChanges = Effect.fnUntraced(function* (now: Snapshot, before: Snapshot | undefined) {
  for (const { name, release } of now.providers)
    if (release !== undefined && release !== before?.providers.find((each) => each.name === name)?.release)
      yield* line(Effect.logInfo, "release", `Provider "${name}" serves release ${release}.`, {
        provider: name,
        release
      })
  const skills = now.skills.length
  if (skills !== before?.skills.length)
    yield* line(Effect.logInfo, "catalog", `The catalog has ${counted(skills, "skill")}.`, { skills })
  const known = new Set(before?.diagnostics.map(keyOf))
  // An outage is in the log already.
  const { shown, folded } = foldWarnings(
    now.diagnostics.filter((each) => each.code !== "provider-failed" && !known.has(keyOf(each)))
  )
  for (const { severity, message, code, path, line: number } of shown) {
    const at = { code: oneLine(code), ...(path && { path: oneLine(path) }), ...(number && { line: number }) }
    yield* line(severity === "error" ? Effect.logError : Effect.logWarning, "diagnostic", message, at)
  }
  for (const message of folded) yield* line(Effect.logWarning, "diagnostic", message)
})

/** A pin that is misspelt would otherwise do nothing, unnoticed. While a source is down, nobody can tell. */
const idlePins = (snapshot: Snapshot, pinned: ReadonlyArray<string>): ReadonlyArray<string> =>
  pinned.filter((name) => {
    const skill = offeredAs(snapshot, lookupKey(name))
    return skill === undefined ? snapshot.complete : !isOpenTo(skill, "model")
  })

/** A catalog that keeps changing is looked at no more often than this. */
const PAUSE = "500 millis"

/** Lists after each change, so that a release or an outage is logged when it comes, and not at the next request. */
export const logCatalog = Effect.fnUntraced(function* (
  pinned: ReadonlyArray<string>
): Effect.fn.Return<void, never, SkillService | Scope.Scope> {
  const skills = yield* SkillService
  const changes = yield* Stream.toQueue(skills.changes, { capacity: 1, strategy: "sliding" })
  let before = yield* skills.snapshot()
  yield* logChanges(before, undefined)
  for (const name of idlePins(before, pinned))
    yield* line(
      Effect.logWarning,
      "pin-unused",
      `The pin "${name}" has no effect yet: no skill of that name is listed for a model.`
    )
  while (true) {
    yield* changes.take
    const now = yield* skills.snapshot()
    yield* logChanges(now, before)
    before = now
    yield* Effect.sleep(PAUSE)
  }
}, Effect.scoped)
