/**
 * The service as one model gets it: through a filter, and in a caller's name.
 * @module
 */

import * as Effect from "effect/Effect"
import { Lru } from "../internal/Lru.js"
import { callback, flag, inRange, oneOf, type Rule, text, texts } from "../internal/options.js"
import { shorten } from "../internal/text.js"
import { trackOf } from "../service/SkillService.js"
import type { Lookup, Skills } from "../service/Skills.js"
import { behind, missingSkill, type Snapshot } from "../service/Snapshot.js"
import { verdictOf } from "../service/search.js"
import type { Use } from "../service/UsageLog.js"
import { unreported } from "../skill/files.js"
import { lookupKey } from "../skill/names.js"
import {
  type Invoker,
  isOpenTo,
  permittedTools,
  qualifiedNameOf,
  type SkillCategory,
  type SkillDescriptor,
  type ToolSummary
} from "../skill/Skill.js"
import type { SkillNotFound, SkillUnavailable } from "../skill/SkillError.js"
import type { OnLoad } from "./onLoad.js"

export const MIN_PAGE_SIZE = 100

/** A number as text, as from the environment, does as well. */
const size = (least: number): Rule => inRange([(value) => Number(value) >= least, `a number, ${least} or more`])

/** For a conversation, a catalog and a server alike, since a host may keep one object for all three. */
export const agentRules = {
  names: texts,
  tags: texts,
  category: oneOf("standard", "raw"),
  filter: callback,
  budget: size(0),
  format: inRange(oneOf("xml", "markdown")),
  pinned: texts,
  cwd: text,
  caller: text,
  conversation: text,
  pageSize: size(MIN_PAGE_SIZE),
  images: flag,
  substitute: flag,
  onLoad: callback
}

/** Narrows the skills that a model gets. A skill must pass each member that is set. */
export interface SkillFilter {
  readonly names?: ReadonlyArray<string> | undefined
  /** A skill needs one of these. */
  readonly tags?: ReadonlyArray<string> | undefined
  readonly category?: SkillCategory | undefined
  /** Asked anew at each step and call, so it may follow the host's state. It must answer at once, with no Promise. */
  readonly filter?: ((skill: SkillDescriptor) => boolean) | undefined
}

export const isFiltered = ({ names, tags, category, filter }: SkillFilter): boolean =>
  (names ?? tags ?? category ?? filter) !== undefined

const matcher = ({ names, tags, category, filter }: SkillFilter): ((skill: SkillDescriptor) => boolean) => {
  const named = names && new Set(names.map(lookupKey))
  const tagged = tags && new Set(tags.map(lookupKey))
  return (skill) =>
    (category === undefined || skill.category === category) &&
    (named === undefined || named.has(skill.name) || named.has(qualifiedNameOf(skill) ?? skill.name)) &&
    (tagged === undefined || (skill.tags ?? []).some((tag) => tagged.has(lookupKey(tag)))) &&
    (filter === undefined || verdictOf(filter(skill)))
}

export const narrowed = (skills: Listed, filter: SkillFilter): Listed =>
  isFiltered(filter) ? skills.filter(matcher(filter)) : skills

const MAX_VARIANTS = 16

type Listed = ReadonlyArray<SkillDescriptor>

/** Without a `variant` nothing is remembered. */
type Memo<A> = (from: Listed | Snapshot, variant: string | undefined, compute: () => A) => A

/** Tells one filter from another, with whatever else a result depends on. Nothing for a predicate, which may change its mind. */
export const variantOf = (
  { names, tags, category, filter }: SkillFilter,
  ...more: ReadonlyArray<unknown>
): string | undefined => (filter === undefined ? JSON.stringify([names, tags, category, ...more]) : undefined)

/** Remembers what was computed from a list or a snapshot. The service hands out the same until its revision moves. */
export const perListing = <A extends NonNullable<unknown>>(): Memo<A> => {
  const listings = new WeakMap<Listed | Snapshot, Lru<A>>()
  return (from, variant, compute) => {
    if (variant === undefined || (Array.isArray(from) && !Object.isFrozen(from))) return compute()
    const variants = listings.get(from) ?? new Lru<A>(MAX_VARIANTS)
    const value = variants.get(variant) ?? compute()
    variants.set(variant, value, 1)
    listings.set(from, variants)
    return value
  }
}

/** Which skills a model's tools reach, for whom, and how they answer. */
export interface ToolOptions extends SkillFilter {
  readonly cwd?: string | undefined
  /** The person or tenant, for policies, approvals and the audit log. Never take it from a model. */
  readonly caller?: string | undefined
  /** Characters of a skill or file in one result, at least 100. By default the whole result stays under 40,000. */
  readonly pageSize?: number | undefined
  /** Set it to `false` for a model that cannot see images. */
  readonly images?: boolean | undefined
  /** Fills in `$ARGUMENTS` and the skill-folder variables. Bodies are verbatim by default. */
  readonly substitute?: boolean | undefined
  /** Sees each load, and may give the model another text. The skill then does not count as loaded. */
  readonly onLoad?: OnLoad | undefined
}

/** The service as one model gets it: through a filter, and in a caller's name. */
export interface Access {
  readonly skills: Skills
  readonly options: ToolOptions
  /** Absent unless the host has set one. */
  readonly pageSize: number | undefined
  /** For a model on another machine, which is shown no folder: how it can get a skill's files. */
  readonly howToFetch?: ((skill: SkillDescriptor) => Effect.Effect<string>) | undefined
  readonly matches: (skill: SkillDescriptor) => boolean
  readonly lookup: (invoker: Invoker, callId?: string) => Lookup
  readonly list: (invoker: Invoker) => Effect.Effect<ReadonlyArray<SkillDescriptor>>
  /** Something small that follows from that list. Unlike the list, it costs a tenant no copy of its parent's. */
  readonly derive: <A>(memo: Memo<A>, invoker: Invoker, compute: (skills: Listed) => A) => Effect.Effect<A>
  readonly count: (invoker: Invoker) => Effect.Effect<number>
  readonly find: (name: string, invoker: Invoker) => Effect.Effect<SkillDescriptor | undefined>
  /** `find` in the catalog as it is now, for many names. */
  readonly finder: Effect.Effect<(name: string, invoker: Invoker) => SkillDescriptor | undefined>
  /** Fails for a name outside the filter as if there were no such skill, before anything is read or asked. */
  readonly admit: (name: string, invoker: Invoker) => Effect.Effect<void, SkillNotFound | SkillUnavailable>
  readonly isComplete: Effect.Effect<boolean>
  /** The host's tools that a model may be shown: all of them, or those that one skill gets. */
  readonly hostTools: (skill?: SkillDescriptor) => Effect.Effect<ReadonlyArray<ToolSummary>>
  /** Reports all that one load or read takes as one use, with the outcome that the model gets. */
  readonly asOneUse: <A, E>(use: Use, run: (snapshot: Snapshot) => Effect.Effect<A, E>) => Effect.Effect<A, E>
}

const filtered = perListing<Listed>()
const counts = perListing<number>()

export const makeAccess = (skills: Skills, options: ToolOptions, conversation?: string): Access => {
  const { cwd, caller, pageSize } = options
  const matches = matcher(options)
  const track = trackOf(skills)
  const list: Access["list"] = (invoker) =>
    Effect.map(skills.list({ cwd, invoker }), (all) =>
      isFiltered(options) ? filtered(all, variantOf(options), () => Object.freeze(all.filter(matches))) : all
    )
  const derive: Access["derive"] = (memo, invoker, compute) =>
    Effect.map(skills.snapshot({ cwd }), (snapshot) =>
      memo(snapshot, variantOf(options, invoker), () => compute(narrowed(behind(snapshot).listOnce(invoker), options)))
    )
  const finder: Access["finder"] = Effect.map(skills.snapshot({ cwd }), (snapshot) => (requested, invoker) => {
    const skill = behind(snapshot).find(lookupKey(requested))
    return skill && isOpenTo(skill, invoker) && matches(skill) ? skill : undefined
  })
  const find: Access["find"] = (name, invoker) => Effect.map(finder, (among) => among(name, invoker))
  return {
    skills,
    options,
    pageSize: pageSize === undefined ? undefined : Math.floor(pageSize),
    matches,
    list,
    derive,
    count: (invoker) => derive(counts, invoker, ({ length }) => length),
    find,
    finder,
    lookup: (invoker, callId) => ({ cwd, caller, conversation, callId, invoker }),
    isComplete: Effect.map(skills.snapshot({ cwd }), ({ complete }) => complete),
    hostTools: (skill) => Effect.map(skills.snapshot({ cwd }), (snapshot) => behind(snapshot).hostTools(skill)),
    asOneUse: (use, run) =>
      Effect.flatMap(skills.snapshot({ cwd }), (snapshot) =>
        track ? track(snapshot, { ...use, caller, conversation }, unreported(run(snapshot))) : run(snapshot)
      ),
    admit: Effect.fnUntraced(function* (name, invoker) {
      if (!isFiltered(options) || (yield* find(name, invoker))) return
      return yield* missingSkill(yield* skills.snapshot({ cwd }), shorten(name, 80), yield* list(invoker))
    })
  }
}

const withTools = perListing<ReadonlyArray<SkillDescriptor>>()

/** The skills that have a tool which this invoker could call. */
export const toolBearing = (access: Access, invoker: Invoker): Effect.Effect<ReadonlyArray<SkillDescriptor>> =>
  access.derive(withTools, invoker, (all) => all.filter((skill) => permittedTools(skill).length > 0))
