/**
 * All that the service knows for one cwd, and what follows from it about a name that is missing.
 * @module
 */
import { shorten } from "../internal/text.js"
import type { Diagnostic } from "../skill/Diagnostic.js"
import { byName, nearNames } from "../skill/names.js"
import {
  type Invoker,
  isOpenTo,
  qualifiedNameOf,
  type ShadowedSkill,
  type SkillDescriptor,
  type ToolSummary
} from "../skill/Skill.js"
import { SkillNotFound, SkillUnavailable } from "../skill/SkillError.js"
import type { Runners } from "../skill/Tool.js"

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
  /** The release or commit that is served, if its source has such. */
  readonly release?: string | undefined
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
  extends Pick<SkillDescriptor, "name" | "provider" | "source" | "path" | "repositoryPath" | "plugin" | "category"> {
  readonly by: "include" | "exclude"
}

/** What the service knows behind one of its snapshots, and keeps off that public face. */
export interface Behind {
  /** They exist on no route, a snapshot's JSON included, so only `why` is told. */
  readonly leftOut: () => ReadonlyArray<LeftOutSkill>
  /** The skill that a name, `plugin:name` or an alias leads to, under the name by which it is offered. */
  readonly find: (name: string) => SkillDescriptor | undefined
  readonly isFixture: (winner: SkillDescriptor) => boolean
  /** The skills that an invoker may see. For a tenant this is a copy of its parent's list, which nothing keeps. */
  readonly listOnce: (invoker: Invoker) => ReadonlyArray<SkillDescriptor>
  /** The host's tools that may be shown to a model: all of them, or those that one skill gets. */
  readonly hostTools: (skill?: SkillDescriptor) => ReadonlyArray<ToolSummary>
  /** Those of a skill's permitted tools, its own or the host's, that run other skills' scripts. */
  readonly runnersOf: (skill: SkillDescriptor) => Runners
  /** Whether some provider has failed in a way that may pass by itself. */
  readonly mayRecover: () => boolean
}

export const behindSnapshots = new WeakMap<Snapshot, Behind>()

/** A host's own stand-in for the service makes snapshots with nothing behind them. */
export const behind = (snapshot: Snapshot): Behind =>
  behindSnapshots.get(snapshot) ?? {
    leftOut: () => [],
    find: (name) =>
      snapshot.skills.find((skill) => skill.name === name || qualifiedNameOf(skill) === name) ??
      snapshot.shadowed.find((skill) => qualifiedNameOf(skill) === name),
    isFixture: () => false,
    listOnce: (invoker) => snapshot.skills.filter((skill) => isOpenTo(skill, invoker)).sort(byName),
    hostTools: () => [],
    runnersOf: () => ({}),
    mayRecover: () => true
  }

/** The skill that is offered under exactly this name, and not by an alias. */
export const offeredAs = (snapshot: Snapshot, name: string): SkillDescriptor | undefined => {
  const skill = behind(snapshot).find(name)
  return skill?.name === name ? skill : undefined
}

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
  const skill = shorten(name, 200)
  const down = snapshot.providers.find(({ complete }) => !complete)
  if (down)
    return new SkillUnavailable({
      skill,
      provider: down.name,
      reason: `it is not listed, but provider "${down.name}" has not fully answered`,
      ...(!behind(snapshot).mayRecover() && { permanent: true })
    })
  const suggestions = nearNames(
    name,
    visible.map((each) => each.name)
  )
  return new SkillNotFound({ skill, suggestions, cannotList: cannotList(snapshot) })
}
