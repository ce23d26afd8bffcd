/**
 * What a skill is: the fields that it gives itself, and the descriptor that the service makes of them.
 * @module
 */
import * as Schema from "effect/Schema"
import { lookupKey } from "./names.js"

/** `standard` skills attach directly. `raw` ones are powerful, and reach a model only through the host's policy. */
export const SkillCategory = Schema.Literal("standard", "raw")
export type SkillCategory = typeof SkillCategory.Type

/** What the host allows: always, after a person agrees, or never. */
export const SecurityLevel = Schema.Literal("SAFE", "REQUIRES_HITL", "BLOCKED")
export type SecurityLevel = typeof SecurityLevel.Type

/** What the relative paths in a skill's text are relative to. */
export type ResourceBase =
  | {
      readonly kind: "directory"
      readonly path: string
      /** The folder of its plugin. Its provider is then also asked for paths that begin with `..` and stay in there. */
      readonly pluginRoot?: string | undefined
    }
  | { readonly kind: "url"; readonly url: string }
  | { readonly kind: "opaque"; readonly description: string }

/** One file of a skill, by its `/`-separated path from the skill's folder. */
export interface Resource {
  readonly path: string
  readonly size?: number | undefined
  readonly executable?: boolean | undefined
}

const Text = Schema.optional(Schema.String)
const Texts = Schema.optional(Schema.Array(Schema.String))
const Flag = Schema.optional(Schema.Boolean)
const Keys = Schema.Record({ key: Schema.String, value: Schema.Unknown })

/** The Schema of a `Resource`. */
export const Resource: Schema.Schema<Resource> = Schema.Struct({
  path: Schema.String,
  size: Schema.optional(Schema.Number),
  executable: Flag
}).annotations({ identifier: "Resource" })

/** What a skill says about itself. Only `name` and `description` have no default. */
export interface SkillFields {
  readonly name: string
  readonly description: string
  readonly whenToUse?: string | undefined
  readonly whenNotToUse?: string | undefined
  readonly category?: SkillCategory | undefined
  readonly modelInvocable?: boolean | undefined
  readonly userInvocable?: boolean | undefined
  /** Data for the host. It grants nothing. */
  readonly allowedTools?: ReadonlyArray<string> | undefined
  readonly argumentHint?: string | undefined
  readonly version?: string | undefined
  readonly tags?: ReadonlyArray<string> | undefined
  readonly license?: string | undefined
  readonly compatibility?: string | undefined
  readonly metadata?: Readonly<Record<string, unknown>> | undefined
  /** Every key as authored, scalars as they were spelt. */
  readonly frontmatter?: Readonly<Record<string, unknown>> | undefined
}

/** Where a provider found a skill. */
export interface SkillOrigin {
  /** The kind of place, such as `project` or `user`, or a remote source's address. The provider's name by default. */
  readonly source?: string | undefined
  /** The skill's own file, as a path or URL. */
  readonly path?: string | undefined
  /** For a skill from git: the same file, by its path in the repository. */
  readonly repositoryPath?: string | undefined
  readonly resourceBase?: ResourceBase | undefined
  /** The plugin that ships it. `plugin:name` finds it even when it is shadowed. */
  readonly plugin?: string | undefined
  /** Tells apart skills that share both their name and their provider's, as two registrations of one name do. */
  readonly instance?: string | undefined
}

/** What a tool does to the world, for clients that show it. The gate does not read these. */
export interface ToolHints {
  /** It changes nothing. */
  readonly readOnly?: boolean | undefined
  /** It may delete or overwrite. */
  readonly destructive?: boolean | undefined
  /** It reaches systems beyond the host's. */
  readonly openWorld?: boolean | undefined
}

/** What a model needs in order to call a tool. */
export interface ToolDescription extends ToolHints {
  readonly name: string
  readonly description: string
  /** A JSON Schema of type `object`. */
  readonly parameters: Readonly<Record<string, unknown>>
}

/** One of a skill's own tools, without its handler. `CONDITIONAL` is a level that the policy decides call by call. */
export interface ToolSummary extends ToolDescription {
  readonly level: SecurityLevel | "CONDITIONAL"
}

/** A skill as the catalog lists it: everything but its body. */
export interface SkillDescriptor extends SkillFields, SkillOrigin {
  readonly category: SkillCategory
  readonly modelInvocable: boolean
  readonly userInvocable: boolean
  readonly provider: string
  readonly source: string
  readonly metadata: Readonly<Record<string, unknown>>
  readonly frontmatter: Readonly<Record<string, unknown>>
  /** The host has blocked it, it is raw and no policy covers it, or a lock does not vouch for it. No model sees it. */
  readonly withheld: boolean
  /** Why a lock withholds it. The descriptor then has nothing of the skill but its name and place. */
  readonly withheldBecause?: string | undefined
  /** The level of loading it, where the host has given one. */
  readonly load?: SecurityLevel | undefined
  /** `false` if the host has blocked it by name, a lock withholds it, or it is raw and left out of a `load` map. */
  readonly exportable?: false | undefined
  readonly tools: ReadonlyArray<ToolSummary>
}

export const descriptorFields = {
  name: Schema.String,
  description: Schema.String,
  whenToUse: Text,
  whenNotToUse: Text,
  category: SkillCategory,
  modelInvocable: Schema.Boolean,
  userInvocable: Schema.Boolean,
  allowedTools: Texts,
  argumentHint: Text,
  version: Text,
  tags: Texts,
  license: Text,
  compatibility: Text,
  metadata: Keys,
  frontmatter: Keys,
  provider: Schema.String,
  source: Schema.String,
  path: Text,
  repositoryPath: Text,
  resourceBase: Schema.optional(
    Schema.Union(
      Schema.Struct({ kind: Schema.Literal("directory"), path: Schema.String, pluginRoot: Text }),
      Schema.Struct({ kind: Schema.Literal("url"), url: Schema.String }),
      Schema.Struct({ kind: Schema.Literal("opaque"), description: Schema.String })
    )
  ),
  plugin: Text,
  instance: Text,
  withheld: Schema.Boolean,
  withheldBecause: Schema.optional(Schema.String),
  load: Schema.optional(SecurityLevel),
  exportable: Schema.optional(Schema.Literal(false)),
  tools: Schema.Array(
    Schema.Struct({
      name: Schema.String,
      description: Schema.String,
      parameters: Keys,
      level: Schema.Literal(...SecurityLevel.literals, "CONDITIONAL"),
      readOnly: Flag,
      destructive: Flag,
      openWorld: Flag
    })
  )
} satisfies Record<keyof SkillDescriptor, Schema.Struct.Field>

/** The Schema of a `SkillDescriptor`, as for an `HttpApi`. It includes paths and addresses of the host's. */
export const SkillDescriptor: Schema.Schema<SkillDescriptor> = Schema.Struct(descriptorFields).annotations({
  identifier: "SkillDescriptor"
})

/** A skill with its instructions. */
export interface SkillDefinition extends SkillDescriptor {
  readonly body: string
  /** For a skill from an MCP server, the digest of all its files. Pass it as `heldTo` to read this version or none. */
  readonly digest?: string | undefined
}

/** The Schema of a `SkillDefinition`. */
export const SkillDefinition: Schema.Schema<SkillDefinition> = Schema.Struct({
  ...descriptorFields,
  body: Schema.String,
  digest: Text
}).annotations({ identifier: "SkillDefinition" })

/** A skill that lost its name to another. */
export interface ShadowedSkill extends SkillDescriptor {
  readonly shadowedBy: Pick<SkillDescriptor, "provider" | "source" | "path">
}

/** Who asks for a skill's text to be put before a model: the model itself, or a person with `/name`. */
export type Invoker = "model" | "user"

/** Whether this invoker may see and load the skill. Without one, the host is reading for itself. */
export const isOpenTo = (skill: SkillDescriptor, invoker: Invoker | undefined): boolean =>
  invoker === undefined || (!skill.withheld && (invoker === "model" ? skill.modelInvocable : skill.userInvocable))

/** Whether its listing has none of its file's other keys, as a site's index has not. */
export const isBare = ({ frontmatter, metadata }: SkillDescriptor): boolean =>
  Object.keys(frontmatter).length + Object.keys(metadata).length === 0

/** The tools that may be shown to a model. */
export const permittedTools = ({ withheld, tools }: SkillDescriptor): ReadonlyArray<ToolSummary> =>
  withheld ? [] : tools.filter(({ level }) => level !== "BLOCKED")

/** Why no model sees a withheld skill, and how to change that. It follows the skill's name, or "It". */
export const whyWithheld = ({ load, provider, tools, withheldBecause }: SkillDescriptor): string => {
  if (withheldBecause !== undefined) return `is withheld. ${withheldBecause}`
  if (load === "BLOCKED") return `is blocked: the host has set its "load" level to BLOCKED on provider "${provider}".`
  const cure = tools.length > 0 ? "wrap it with SecureSkill.make" : `give it a "load" level on provider "${provider}"`
  return `is raw, so no model sees it. To allow it, ${cure}.`
}

/** A skill's file as a diagnostic names it. A path in the git cache would tell nobody what to mend. */
export const shownPathOf = ({ repositoryPath, path }: SkillOrigin): string | undefined => repositoryPath ?? path

/** The host's label for the MCP server that a skill comes from, if it comes from one. */
export const serverOf = ({ source }: SkillOrigin): string | undefined =>
  source?.startsWith("mcp:") ? source.slice("mcp:".length) : undefined

/** Whether a sandbox's commands see the skill once it is loaded. An MCP server's scripts need a yes of their own. */
export const isMounted = (skill: SkillOrigin): boolean => serverOf(skill) === undefined

/** `plugin:name` or `server:name`, which finds a skill even when another has its name. */
export const qualifiedNameOf = (skill: SkillOrigin & { readonly name: string }): string | undefined => {
  // A namesake is offered under this name already.
  if (skill.name.includes(":")) return skill.name
  const qualifier = skill.plugin ?? serverOf(skill)
  return qualifier === undefined ? undefined : `${lookupKey(qualifier)}:${skill.name}`
}

/** `isReachable` is false where its qualified name leads to another of the same plugin. */
export const cureForShadow = (loser: SkillDescriptor, isReachable = true): string => {
  const qualified = isReachable ? qualifiedNameOf(loser) : undefined
  return qualified === undefined ? "Rename one to use both." : `Ask for it as "${qualified}".`
}

/** Which of the skills that may bear a name this one is. */
export type Identity = Pick<SkillDescriptor, "provider" | "instance">

export const isSameSkill = (left: Identity, right: Identity): boolean =>
  left.provider === right.provider && left.instance === right.instance
