import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Diagnostic, warning } from "../Diagnostic.js"
import { decodeText, toAsciiCompatible } from "./decodeText.js"
import { booleanOf } from "./fields.js"
import { parseYaml } from "./yaml.js"

/** Codex's settings file, relative to the skill's folder. */
export const SIDECAR_PATH = "agents/openai.yaml"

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

export const parseSidecar = (bytes: Uint8Array, path: string): SidecarPolicy => {
  const parsed = parseYaml(decodeText(toAsciiCompatible(bytes)).text)
  if (Either.isLeft(parsed)) return unreadableSidecar(path, parsed.left.reason)
  const policy = Predicate.isRecord(parsed.right) ? parsed.right.policy : undefined
  const value = Predicate.isRecord(policy) ? policy.allow_implicit_invocation : undefined
  const allowed = value === undefined ? true : booleanOf(value)
  return allowed === undefined
    ? unreadableSidecar(path, "allow_implicit_invocation is neither true nor false")
    : { modelInvocable: allowed, diagnostics: [] }
}
