/**
 * How finding and reading a skill can fail. Each message says what to do next.
 * @module
 */
import * as Schema from "effect/Schema"
import { overLimit } from "./Limits.js"

// A provider knows a locator and not a name, so `skill` is optional and the service fills it in.
const skill = Schema.optional(Schema.String)
const provider = Schema.optional(Schema.String)

const theSkill = (name: string | undefined): string => (name === undefined ? "the skill" : `skill "${name}"`)
const theProvider = (name: string | undefined): string => (name === undefined ? "the provider" : `provider "${name}"`)
const sentence = (text: string): string => (/[.?!]$/.test(text) ? text : `${text}.`)

/** Every provider answered, and none lists this name. */
export class SkillNotFound extends Schema.TaggedError<SkillNotFound>()("SkillNotFound", {
  skill: Schema.String,
  suggestions: Schema.optionalWith(Schema.Array(Schema.String), { default: () => [] }),
  /** The providers that cannot list their skills, and so may have this one. Absent if there certainly is none. */
  cannotList: Schema.optional(Schema.Array(Schema.String))
}) {
  override get message(): string {
    const next =
      this.suggestions.length > 0
        ? `Did you mean ${this.suggestions.join(", ")}?`
        : "List the skills to see their names."
    const verdict =
      this.cannotList === undefined
        ? `There is no skill named "${this.skill}".`
        : `Cannot tell whether there is a skill named "${this.skill}": it is not listed, but ${theProvider(this.cannotList[0])} cannot list its skills, and serves only those that the host has pinned.`
    return `${verdict} ${next}`
  }
}

/** The skill exists, and has no such file. */
export class ResourceNotFound extends Schema.TaggedError<ResourceNotFound>()("ResourceNotFound", {
  skill,
  path: Schema.String
}) {
  override get message(): string {
    return `There is no file "${this.path}" in ${theSkill(this.skill)}. Use a path that the skill lists or mentions.`
  }
}

/** The path is malformed, or it or a link on it leaves the skill. */
export class InvalidResourcePath extends Schema.TaggedError<InvalidResourcePath>()("InvalidResourcePath", {
  skill,
  path: Schema.String,
  reason: Schema.String,
  /** From a provider: the absolute path that a link led to. The service turns it into `instead`. */
  target: Schema.optional(Schema.String),
  /** The call that reads the file, when the path leads into another skill. */
  instead: Schema.optional(Schema.Struct({ skill: Schema.String, path: Schema.String }))
}) {
  override get message(): string {
    const next = this.instead
      ? `Read "${this.instead.path}" from skill "${this.instead.skill}" instead.`
      : "Give a path relative to the skill's folder, such as references/guide.md."
    return `Cannot read "${this.path}" from ${theSkill(this.skill)}: ${sentence(this.reason)} ${next}`
  }
}

/** The provider cannot tell which files a skill has. It may well have some. */
export class ResourceListingNotSupported extends Schema.TaggedError<ResourceListingNotSupported>()(
  "ResourceListingNotSupported",
  { skill, provider, reason: Schema.optional(Schema.String) }
) {
  override get message(): string {
    const why = this.reason === undefined ? "" : ` (${this.reason})`
    return `The files of ${theSkill(this.skill)} cannot be listed by ${theProvider(this.provider)}${why}. Read them by the paths that the skill's text mentions.`
  }
}

/** The provider cannot tell which skills it has. It may well have some. */
export class DiscoveryNotSupported extends Schema.TaggedError<DiscoveryNotSupported>()("DiscoveryNotSupported", {
  provider,
  reason: Schema.optional(Schema.String)
}) {
  override get message(): string {
    const why = this.reason === undefined ? "" : ` (${this.reason})`
    return `The skills of ${theProvider(this.provider)} cannot be listed${why}. Name the ones that you need in its options.`
  }
}

/** A provider could not be reached, so the answer is unknown. Worth retrying, unless it is `permanent`. */
export class SkillUnavailable extends Schema.TaggedError<SkillUnavailable>()("SkillUnavailable", {
  skill,
  provider,
  reason: Schema.String,
  /** It lasts until somebody mends its cause, such as a bad certificate. */
  permanent: Schema.optional(Schema.Boolean)
}) {
  readonly retryable: boolean = this.permanent !== true

  override get message(): string {
    const subject = this.skill === undefined ? theProvider(this.provider) : theSkill(this.skill)
    const next = this.permanent ? "Waiting will not help." : "Try again later."
    return `Cannot reach ${subject}: ${sentence(this.reason)} ${next}`
  }
}

/** The source refused the credentials, or the file's permissions forbid reading it. */
export class SkillAccessDenied extends Schema.TaggedError<SkillAccessDenied>()("SkillAccessDenied", {
  skill,
  provider,
  reason: Schema.String
}) {
  override get message(): string {
    return `Access through ${theProvider(this.provider)} was denied: ${sentence(this.reason)} Check its credentials and permissions.`
  }
}

/** What arrived is not what the source's index or the host's pin promised, and was discarded. */
export class SkillVerificationFailed extends Schema.TaggedError<SkillVerificationFailed>()("SkillVerificationFailed", {
  skill,
  reason: Schema.String
}) {
  override get message(): string {
    return `Could not verify ${theSkill(this.skill)}: ${sentence(this.reason)} Refresh, and if it goes on, tell its publisher.`
  }
}

/** The version of a skill that was asked for is no longer the one that its source has. */
export class SkillChanged extends SkillVerificationFailed {
  override get message(): string {
    return `Could not verify ${theSkill(this.skill)}: ${sentence(this.reason)} Load it again.`
  }
}

export const changedSince = (what: string, skill?: string): SkillVerificationFailed =>
  new SkillChanged({ skill, reason: `it has changed since ${what}` })

/** The skill is malformed. `reason` says how to mend it. */
export class InvalidSkill extends Schema.TaggedError<InvalidSkill>()("InvalidSkill", {
  skill,
  reason: Schema.String,
  path: Schema.optional(Schema.String),
  line: Schema.optional(Schema.Number)
}) {
  override get message(): string {
    const where = this.path === undefined ? "" : ` (${this.path}${this.line === undefined ? "" : `:${this.line}`})`
    return `Cannot use ${theSkill(this.skill)}${where}: ${sentence(this.reason)}`
  }
}

/** The options of a source or a built-in skill are wrong. It names each place, and never repeats a secret. */
export class InvalidOptions extends Schema.TaggedError<InvalidOptions>()("InvalidOptions", {
  subject: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `The options of ${this.subject} are wrong: ${sentence(this.reason)}`
  }
}

/** Something is larger than a limit allows. `limit` is the key in `Limits` that raises it. */
export class LimitExceeded extends Schema.TaggedError<LimitExceeded>()("LimitExceeded", {
  subject: Schema.String,
  limit: Schema.String,
  maximum: Schema.Number
}) {
  override get message(): string {
    return overLimit(this.subject, this.limit, this.maximum)
  }
}

/** A search query is longer than `maximum` characters. */
export class QueryTooLong extends Schema.TaggedError<QueryTooLong>()("QueryTooLong", { maximum: Schema.Number }) {
  override get message(): string {
    return `The query is over the limit of ${this.maximum.toLocaleString("en-US")} characters. Search for a summary of the task.`
  }
}

/** No provider of that name is registered. */
export class ProviderNotFound extends Schema.TaggedError<ProviderNotFound>()("ProviderNotFound", {
  provider: Schema.String,
  known: Schema.Array(Schema.String)
}) {
  override get message(): string {
    return `There is no provider named "${this.provider}". Use one of: ${this.known.join(", ")}.`
  }
}

/** The host gave a provider a name that is in use or reserved. */
export class ProviderNameTaken extends Schema.TaggedError<ProviderNameTaken>()("ProviderNameTaken", {
  provider: Schema.String
}) {
  override get message(): string {
    return `The provider name "${this.provider}" is in use or reserved. Give this provider another name.`
  }
}

/** How any call to a provider can fail. */
export type SourceError = SkillUnavailable | SkillAccessDenied | SkillVerificationFailed | InvalidSkill | LimitExceeded

/** How reading a skill can fail. */
export type GetError = SkillNotFound | SourceError

/** How listing a skill's files can fail. */
export type ListResourcesError = GetError | ResourceListingNotSupported

/** How reading one of a skill's files can fail. */
export type ReadResourceError = GetError | ResourceNotFound | InvalidResourcePath

/** A source's own words may hold its address or a secret, so a model is told only the kind of failure. */
export const fitForModel = <E>(failure: E): E | SkillUnavailable | SkillAccessDenied => {
  if (failure instanceof SkillUnavailable)
    return new SkillUnavailable({
      skill: failure.skill,
      reason: failure.permanent
        ? "a source of skills needs its operator's attention"
        : "a source of skills is not answering",
      permanent: failure.permanent
    })
  return failure instanceof SkillAccessDenied
    ? new SkillAccessDenied({ skill: failure.skill, provider: failure.provider, reason: "the source refused it" })
    : failure
}
