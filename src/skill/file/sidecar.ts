/**
 * Codex's `agents/openai.yaml`, which can close a skill to models. One that cannot be read closes it too.
 * @module
 */
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Diagnostic, warning } from "../Diagnostic.js"
import { defaultLimits, type Limits } from "../Limits.js"
import type { SkillFields } from "../Skill.js"
import { decodeText, encodingProblem, toAsciiCompatible } from "./decodeText.js"
import { foldKey } from "./keys.js"
import { readYamlMap } from "./repair.js"
import { booleanOf } from "./values.js"

/** Codex's settings file, relative to the skill's folder. */
export const SIDECAR_PATH = "agents/openai.yaml"
export const SIDECAR_FOLDER = "agents"

export interface SidecarPolicy {
  readonly modelInvocable: boolean
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** The policy of a sidecar that exists and cannot be read: closed. */
export const unreadableSidecar = (path: string, reason: string): SidecarPolicy => ({
  modelInvocable: false,
  diagnostics: [
    warning(
      "sidecar-unreadable",
      `The invocation policy cannot be read (${reason}), so a model cannot invoke this skill.`,
      { path }
    )
  ]
})

const valuesAt = (map: unknown, folded: string): Array<unknown> =>
  Predicate.isRecord(map) ? Object.keys(map).flatMap((key) => (foldKey(key) === folded ? [map[key]] : [])) : []

const mentionsFlag = (line: string): boolean => /^[^#]*allow.?implicit.?invocation/i.test(line)

/**
 * Reads `policy.allow_implicit_invocation`. A mention of it that is not read as that flag closes the skill. A file of
 * a `size` over the limit need not be read.
 */
export const parseSidecar = (
  bytes: Uint8Array,
  path: string,
  limits: Limits = defaultLimits,
  size: number = bytes.length
): SidecarPolicy => {
  if (size > limits.frontmatterBytes) return unreadableSidecar(path, "it is over limits.frontmatterBytes")
  const readable = toAsciiCompatible(bytes)
  const problem = encodingProblem(readable)
  if (problem !== undefined) return unreadableSidecar(path, problem)
  const { text } = decodeText(readable)
  const parsed = readYamlMap(text, defaultLimits.frontmatterBytes, (line) => ({ path, line: line + 1 }))
  if (Either.isLeft(parsed)) return unreadableSidecar(path, parsed.left.reason)
  const policies = valuesAt(parsed.right.map, "policy")
  const flags = policies.flatMap((policy) => valuesAt(policy, "allowimplicitinvocation")).map(booleanOf)
  if (flags.includes(undefined)) return unreadableSidecar(path, "allow_implicit_invocation is neither true nor false")
  if (policies.some((policy) => policy !== null && !Predicate.isRecord(policy)))
    return unreadableSidecar(path, "policy is not a map")
  if (text.split("\n").filter(mentionsFlag).length > flags.length)
    return unreadableSidecar(path, "allow_implicit_invocation must stand once, indented under policy")
  return { modelInvocable: !flags.includes(false), diagnostics: parsed.right.diagnostics }
}

/** The skill under its sidecar, if it has one. A sidecar can close a skill, and never open one. */
export const underSidecar = <A extends SkillFields>(skill: A, policy: SidecarPolicy | undefined): A =>
  policy?.modelInvocable === false ? { ...skill, modelInvocable: false } : skill
