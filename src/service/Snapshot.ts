import type { Diagnostic } from "../skill/Diagnostic.js"
import type { ShadowedSkill, SkillDescriptor } from "../skill/Skill.js"

/** One provider's part in a snapshot. The `supports` flags are derived from the services in its Layer. */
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
