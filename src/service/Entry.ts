/**
 * A skill in a catalog: its descriptor, which is what its provider listed under what the host has said, and the way
 * back to that provider.
 * @module
 */
import { frozenCopy } from "../internal/frozen.js"
import { type Candidate, originalNameOf, Rank, WithheldKey } from "../provider/Provider.js"
import { PolicyKey, ruleFor, summarize } from "../security/Policy.js"
import { claimsRaw } from "../skill/file/fields.js"
import { byName, validName } from "../skill/names.js"
import type { SecurityLevel, SkillDescriptor, SkillFields } from "../skill/Skill.js"
import { levelByName } from "./HostWord.js"
import type { Registration } from "./Registration.js"

/** A skill in a catalog, with the way back to its provider. */
export interface Entry {
  /** Copied from the descriptor: a sort reads it of every entry, and descriptors vary in shape. */
  readonly name: string
  readonly descriptor: SkillDescriptor
  /** Holds the policy and the handlers, and so never leaves the service. */
  readonly candidate: Candidate
  readonly locator: string
  readonly rank: number
  readonly provider: Registration
}

/** The fields that decide who may reach a skill. */
export type Restriction = Pick<SkillFields, "category" | "metadata" | "modelInvocable" | "userInvocable">

const optionalKeys = [
  "whenToUse",
  "whenNotToUse",
  "allowedTools",
  "argumentHint",
  "version",
  "tags",
  "license",
  "compatibility",
  "path",
  "repositoryPath",
  "resourceBase",
  "plugin",
  "instance"
] as const satisfies ReadonlyArray<keyof SkillDescriptor>

const noKeys = Object.freeze({})
const noTools = Object.freeze([])

/** The level of loading a raw skill. One with tools has none until it has a policy, whatever the host says of its provider. */
const rawLevel = (skill: Candidate, given: SecurityLevel | undefined): SecurityLevel | undefined => {
  if (skill[PolicyKey] !== undefined) return given ?? "SAFE"
  return skill.tools?.length && given !== "BLOCKED" ? undefined : given
}

/** Fills in the defaults and applies the host's word. Keys that a descriptor does not have are dropped. */
export const describe = (skill: Candidate, provider: Registration): SkillDescriptor => {
  const name = validName(skill.name) ?? skill.name
  const category = claimsRaw(skill) || provider.host.category === "raw" ? "raw" : "standard"
  const { host } = provider
  const named =
    host.load instanceof Map ? levelByName(host, { ...skill, name, category }, originalNameOf(skill)) : undefined
  const load = category === "raw" ? rawLevel(skill, host.load instanceof Map ? named : host.load) : named
  const descriptor: SkillDescriptor & Record<string, unknown> = {
    name,
    description: skill.description,
    category,
    modelInvocable: skill.modelInvocable ?? true,
    userInvocable: skill.userInvocable ?? true,
    withheld: load === "BLOCKED" || (category === "raw" && load === undefined),
    provider: provider.name,
    source: skill.source ?? provider.name,
    tools: frozenCopy(skill.tools?.map((tool) => summarize(tool, ruleFor(skill, category, tool.name)))) ?? noTools,
    metadata: frozenCopy(skill.metadata) ?? noKeys,
    frontmatter: frozenCopy(skill.frontmatter) ?? noKeys
  }
  const writable: Record<string, unknown> = descriptor
  for (const key of optionalKeys) if (skill[key] !== undefined) writable[key] = frozenCopy(skill[key])
  if (load !== undefined) writable.load = load
  if (named === "BLOCKED" || (category === "raw" && host.load instanceof Map && named === undefined))
    writable.exportable = false
  if (WithheldKey in skill)
    Object.assign(writable, { withheld: true, exportable: false, withheldBecause: skill[WithheldKey] })
  // Every caller and every tenant gets this very object.
  return Object.freeze(descriptor)
}

export const toEntry = (candidate: Candidate, provider: Registration): Entry => {
  const descriptor = describe(candidate, provider)
  const rank = provider.host.rank ?? candidate.rank ?? provider.members.rank ?? Rank.explicit
  return {
    name: descriptor.name,
    descriptor,
    candidate,
    locator: candidate.locator,
    rank,
    provider
  }
}

export const stricterOf = (left: Restriction, right: Restriction): Restriction => ({
  category: claimsRaw(left) || claimsRaw(right) ? "raw" : "standard",
  modelInvocable: left.modelInvocable !== false && right.modelInvocable !== false,
  userInvocable: left.userInvocable !== false && right.userInvocable !== false
})

/** Whether a skill's own file closes anything that its listing left open. */
export const isStricter = (found: Restriction, listed: SkillDescriptor): boolean =>
  (claimsRaw(found) && listed.category !== "raw") ||
  (found.modelInvocable === false && listed.modelInvocable) ||
  (found.userInvocable === false && listed.userInvocable)

export const restrict = (entry: Entry, access: Restriction): Entry => {
  const descriptor = describe({ ...entry.candidate, ...stricterOf(entry.descriptor, access) }, entry.provider)
  return { ...entry, descriptor }
}

export const byPrecedence = (left: Entry, right: Entry): number => byName(left, right) || left.rank - right.rank
