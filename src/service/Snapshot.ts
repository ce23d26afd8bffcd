/**
 * All that the service knows for one cwd, and what follows from it about a name that is missing.
 * @module
 */
import type { Diagnostic } from "../skill/Diagnostic.js"
import { nearNames } from "../skill/names.js"
import type { ShadowedSkill, SkillDescriptor } from "../skill/Skill.js"
import { SkillNotFound, SkillUnavailable } from "../skill/SkillError.js"

/** One provider's part in a snapshot. The `supports` flags come from the services in its Layer, and from its answers. */
export interface ProviderStatus {
  readonly name: string
  readonly supportsDiscovery: boolean
  readonly supportsResourceListing: boolean
  readonly supportsChangeFeed: boolean
  /** `false` while its listing is partial, or is the last good one. */
  readonly complete: boolean
  /** It belongs to a parent service. */
  readonly inherited: boolean
  /** The places that it looked in. */
  readonly searched: ReadonlyArray<string>
}

/** All that the service knows for one cwd at one revision. */
export interface Snapshot {
  /** The winners, by name. */
  readonly skills: ReadonlyArray<SkillDescriptor>
  readonly shadowed: ReadonlyArray<ShadowedSkill>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  readonly providers: ReadonlyArray<ProviderStatus>
  /** `false` when a provider could not be reached, so that a missing name may yet exist. */
  readonly complete: boolean
  readonly revision: number
}

/** A skill that `include` or `exclude` has left out. */
export interface LeftOutSkill
  extends Pick<SkillDescriptor, "name" | "provider" | "source" | "path" | "plugin" | "category"> {
  readonly by: "include" | "exclude"
}

/** They exist on no route, a snapshot's JSON included, so only `why` is told. */
export const leftOutOf = new WeakMap<Snapshot, () => ReadonlyArray<LeftOutSkill>>()

/** The providers that cannot list their skills, if there is any. */
const cannotList = ({ providers }: Snapshot): ReadonlyArray<string> | undefined => {
  const names = providers.flatMap(({ name, supportsDiscovery }) => (supportsDiscovery ? [] : [name]))
  return names.length > 0 ? names : undefined
}

/** Why a name is not among `visible`: there is none, a provider cannot tell, or one cannot be reached. */
export const missingSkill = (
  snapshot: Snapshot,
  name: string,
  visible: ReadonlyArray<SkillDescriptor>
): SkillNotFound | SkillUnavailable => {
  const skill = name.length > 200 ? `${name.slice(0, 200)}…` : name
  const down = snapshot.providers.find(({ complete }) => !complete)
  if (down)
    return new SkillUnavailable({
      skill,
      provider: down.name,
      reason: `it is not listed, but provider "${down.name}" has not fully answered`
    })
  const suggestions = nearNames(
    name,
    visible.map((each) => each.name)
  )
  return new SkillNotFound({ skill, suggestions, cannotList: cannotList(snapshot) })
}
