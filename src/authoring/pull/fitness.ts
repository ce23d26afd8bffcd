import * as fs from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { whyNotExported } from "../../service/exports.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import { onDisk } from "../../system/skillFolder.js"
import { PullRefused } from "./errors.js"

const restricted = ({ name }: SkillDescriptor, what: string, cure: string): PullRefused =>
  new PullRefused({
    problem: "restricted",
    skills: [name],
    reason: `Skill "${name}" is ${what} by the word of its host or index alone, which a folder would lose. ${cure}`
  })

/** Refuses a skill that no folder can stand for. */
export const checkDescriptor = (skill: SkillDescriptor): Effect.Effect<void, PullRefused> => {
  const { name, tools, load } = skill
  const kept = whyNotExported(skill)
  if (kept !== undefined) return new PullRefused({ problem: "restricted", skills: [name], reason: kept })
  if (load === "BLOCKED") return restricted(skill, "blocked", "Give its loading another level.")
  const reason = `Skill "${name}" has tools, which are code and cannot be written to a folder. Serve it over MCP.`
  return tools.length > 0 ? new PullRefused({ problem: "tools", skills: [name], reason }) : Effect.void
}

/** Refuses a copy whose own files allow more than the catalog did. */
export const checkCopy = Effect.fnUntraced(function* (skill: SkillDescriptor, folder: string, limits: Limits) {
  const [own, sidecar] = yield* onDisk(skill.name, folder, () =>
    Promise.all([fs.readFile(join(folder, SKILL_FILE)), fs.readFile(join(folder, SIDECAR_PATH)).catch(() => undefined)])
  )
  const file = yield* readSkillFile(own, { path: `${skill.name}/${SKILL_FILE}`, folder: skill.name, limits })
  const { modelInvocable } = underSidecar(file, sidecar && parseSidecar(sidecar, SIDECAR_PATH, limits))
  const add = (line: string): string => `Put "${line}" in its ${SKILL_FILE}.`
  if (skill.category === "raw" && file.category !== "raw")
    return yield* restricted(skill, "raw", add("metadata: { category: raw }"))
  if (!skill.modelInvocable && modelInvocable !== false)
    return yield* restricted(skill, "closed to models", add("disable-model-invocation: true"))
  if (!skill.userInvocable && file.userInvocable !== false)
    return yield* restricted(skill, "closed to users", add("user-invocable: false"))
})
