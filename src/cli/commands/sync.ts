/**
 * `sync`: the skills folders made what the lock records, or only compared with it.
 * @module
 */
import * as Effect from "effect/Effect"
import { sync } from "../../authoring/team/sync.js"
import { counted } from "../../internal/text.js"
import * as Command from "../Command.js"
import { formatPosition } from "../diagnostics.js"
import { UsageError } from "../exit.js"
import { lockOptions, outcomeLine, report, withLock } from "../lock.js"
import * as Parameter from "../Parameter.js"

export const command = Command.make(
  "Install exactly the skills that the lock records.",
  {
    check: Parameter.flag("check", "Only name each file that differs, and exit 1 if any does. It needs no network."),
    force: Parameter.flag("force", "Also take your own files out of the lock's skills. They are saved."),
    ...lockOptions
  },
  Effect.fnUntraced(function* ({ check, force, ...flags }) {
    if (check && force) return yield* new UsageError({ message: "Give --check or --force, not both." })
    const label = check ? "Checking skills" : "Fetching skills"
    const synced = yield* withLock(label, flags, (options) => sync({ ...options, check, force }))
    const changed = synced.skills.filter(({ outcome }) => outcome !== "unchanged")
    const same = synced.skills.length - changed.length
    const summary = `${counted(same, "skill")} already as in ${formatPosition({ path: synced.lock })}`
    const lines = changed.map(({ outcome, folder }) => outcomeLine(outcome, folder))
    if (check && !synced.passed) lines.push('"effect-skills sync" makes the folders what the lock records.')
    yield* report(synced, flags.json ? "json" : same > 0 || lines.length === 0 ? [...lines, summary] : lines)
  })
)
