import * as Effect from "effect/Effect"
import { oneLine } from "../../agent/markup.js"
import type { Skills } from "../../service/Skills.js"
import { warning } from "../../skill/Diagnostic.js"
import type { SkillDescriptor } from "../../skill/Skill.js"

const MAX_REMEMBERED = 100_000

const reported = new WeakMap<Skills, Set<string>>()

export const whyLeftOut = (name: string, reason: string): string =>
  `The MCP Skills extension cannot carry "${name}": ${reason.replace(/\.$/, "")}. Use load_skill or its prompt.`

/** Logs a diagnostic, once, on why a skill is not among the extension's entries. */
export const reportLeftOut = (skills: Skills, { name, path }: SkillDescriptor, reason: string): Effect.Effect<void> =>
  Effect.suspend(() => {
    const {
      severity: _severity,
      message,
      ...fields
    } = warning("mcp-not-carried", oneLine(whyLeftOut(name, reason)), { path })
    const known = reported.get(skills) ?? new Set()
    if (known.has(message)) return Effect.void
    if (known.size >= MAX_REMEMBERED) known.clear()
    reported.set(skills, known.add(message))
    return Effect.annotateLogs(Effect.logWarning(message), fields)
  })
