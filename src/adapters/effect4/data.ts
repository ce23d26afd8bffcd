/**
 * The core's plain types: options, results and the fields of errors. The core infers many of them from Schemas of
 * Effect 3, so packing writes each one out in full. A public type of this folder takes the core's from here.
 * @module
 */
import type * as Duration3 from "effect/Duration"
import type * as Redacted3 from "effect/Redacted"
import type * as Duration from "effect-4/Duration"
import type * as Redacted from "effect-4/Redacted"
import type * as Browser from "../../builtins/agent-browser/index.js"
import type * as Execution from "../../builtins/execution-debugging/index.js"
import type * as Pdf from "../../builtins/pdf-extraction/index.js"
import type * as Database from "../../builtins/raw-database/index.js"
import type * as Weather from "../../builtins/weather/index.js"
import type * as Core from "../../index.js"
import type * as Files from "../../provider/files/filesProvider.js"
import type * as Approver from "../../security/Approver.js"
import type { ProviderOptions } from "../../service/ProviderEntry.js"
import type { ServiceOptions } from "../../service/SkillService.js"
import type * as FileSystem from "../../sources/filesystem/Options.js"
import type * as Git from "../../sources/git/GitProvider.js"
import type * as Http from "../../sources/http/HttpProvider.js"
import type * as Mcp from "../../sources/mcp/McpProvider.js"
import type * as Postgres from "../../sources/postgres/index.js"
import type * as Promised from "../promise/index.js"
import type * as Models from "../promise/models.js"
import type { ToolDefinition } from "../promise/tool.js"

export type { ToolResult } from "../../agent/AgentTool.js"
export type { CatalogOptions, RenderedCatalog } from "../../agent/catalog.js"
export type { Loading } from "../../agent/onLoad.js"
export type { ConversationState, PastMessage } from "../../agent/state.js"
export type { Builtin } from "../../builtins/index.js"
export type { FileEntry } from "../../provider/files/Store.js"
export type { Options as MemoryOptions } from "../../provider/MemoryProvider.js"
export type { SkillContent } from "../../provider/Provider.js"
export type { PendingFilter } from "../../security/ApprovalStore.js"
export type { Answer } from "../../security/Approver.js"
export type { AuditEvent } from "../../security/AuditLog.js"
export type { Lookup } from "../../service/Skills.js"
export type { ProviderStatus, Snapshot } from "../../service/Snapshot.js"
export type { SearchHit, SearchOptions, SuggestOptions } from "../../service/search.js"
export type { UsageEvent } from "../../service/UsageLog.js"
export type { Diagnostic } from "../../skill/Diagnostic.js"
export type { FileContent, ParsedSkill, ParseSkillOptions } from "../../skill/file/content.js"
export type { Limits } from "../../skill/Limits.js"
export type {
  Resource,
  ResourceBase,
  SecurityLevel,
  ShadowedSkill,
  SkillCategory,
  SkillDefinition,
  SkillDescriptor,
  SkillFields,
  SkillOrigin,
  ToolDescription,
  ToolHints,
  ToolSummary
} from "../../skill/Skill.js"
export type { CodeSkill } from "../../skill/Tool.js"
export type { ApprovalRequest } from "../../skill/ToolError.js"
export type { Published } from "../../sources/postgres/index.js"
export type { ConversationClient, HandlerContext } from "../promise/index.js"
export type { Rerank } from "../promise/models.js"

/** Options, with Effect 4's Duration and Redacted wherever the core takes Effect 3's. */
type Ported<T> = Duration3.Duration extends T
  ? unknown extends T
    ? T
    : Duration.Duration | number | string | Exclude<T, Duration3.DurationInput | string>
  : PortedMember<T>

type PortedMember<T> = T extends Redacted3.Redacted
  ? Redacted.Redacted
  : T extends (...args: never) => unknown
    ? T
    : { [K in keyof T]: Ported<T[K]> }

/** Where to look for skills, and how. Relative paths are resolved when the Layer is built. */
export type FileSystemOptions = Ported<FileSystem.Options>

/** Where a static site of skills is, and how it is read. */
export type HttpOptions = Ported<Http.Options>

/** Which repository, ref and folder to serve. */
export type GitOptions = Ported<Git.Options>

/** How to reach an MCP server, by its URL or its command. */
export type McpOptions = Ported<Mcp.Options>

/** A database, and one namespace in it. */
export type PostgresOptions = Ported<Postgres.Options>

/** How to reach a database, and how to follow its changes. */
export type DatabaseOptions = Ported<Postgres.DatabaseOptions>

/** One namespace of a database. */
export type NamespaceOptions = Ported<Postgres.NamespaceOptions>

/** The options of the `weather` skill. */
export type WeatherOptions = Ported<Weather.Options>

/** The options of the `pdf-extraction` skill. */
export type PdfOptions = Ported<Pdf.Options>

/** The options of the `agent-browser` skill. */
export type BrowserOptions = Ported<Browser.Options>

/** The options of the `raw-database` skill. */
export type RawDatabaseOptions = Ported<Database.Options>

/** The options of the `execution-debugging` skill. */
export type ExecutionOptions = Ported<Execution.Options>

/** The options of `execution-debugging` that mean something without a sandbox. */
export type UnsafeExecutionOptions = Ported<Execution.UnsafeOptions>

type ParamsByTool<Tools extends ReadonlyArray<{ readonly name: string }>> = {
  readonly [T in Tools[number] as T["name"]]: T extends Core.Tool<string, infer Params, unknown> ? Params : never
}

export type RawDatabaseParams = ParamsByTool<typeof Database.skill.tools>
export type ExecutionParams = ParamsByTool<typeof Execution.skill.tools>

export type ApproverOptions = Ported<Approver.ApproverOptions>
export type EmbedderClient = Ported<Models.EmbedderClient>
export type PublishOptions = Omit<Postgres.PublishOptions, "onProgress">
export type PromiseFilesOptions = Ported<Promised.FilesOptions>
export type Ranks = typeof Core.Rank

// What follows is the plain part of a type whose other members hold Effects, Layers or tools.

export type FilesSettings = Ported<Files.FilesSettings>
export type ServiceSettings = Ported<Omit<ServiceOptions<never>, "providers" | "hostTools">>
export type EntrySettings = Ported<Omit<ProviderOptions, "layer">>
export type ProviderSettings = Ported<Omit<Core.SkillProvider["Type"], "get" | "readResource">>
export type DiscoveryLookup = Parameters<Core.SkillDiscovery["Type"]["discover"]>[0]
export type CandidateSettings = Pick<Core.Candidate, "locator" | "rank">
export type DiscoverySettings = Omit<Core.Discovery, "candidates">
export type CallSettings = Omit<Core.CallOptions, "files">
export type CallFacts = Omit<Core.CallContext, "files">
export type AgentSettings = Omit<Core.AgentOptions, "onLoad">
export type EmbedderSettings = Ported<Omit<Core.Embedder["Type"], "embed" | "store">>
export type ToolSettings = Omit<ToolDefinition<string, unknown>, "name" | "parameters" | "handler">
export type RerankerSettings = Ported<Omit<Core.Reranker["Type"], "rerank">>
export type ClientSettings = Ported<Omit<Promised.SkillsOptions, "providers" | "hostTools">>
export type ClientMethods = Omit<
  Promised.SkillsClient,
  | keyof Promised.Handle
  | "callTool"
  | "runApproved"
  | "prompt"
  | "conversation"
  | "onChange"
  | `register${string}`
  | "child"
>
export type DatabaseMethods = Omit<Postgres.DatabaseClient, keyof AsyncDisposable | "provider" | "publish">

type ErrorClass = new (fields: never) => Error & { readonly _tag: string }

/** For each error of the root entry point: what its constructor takes, and what it then holds. */
export type ErrorFields = {
  readonly [Tag in keyof typeof Core as (typeof Core)[Tag] extends ErrorClass
    ? Tag
    : never]: (typeof Core)[Tag] extends {
    readonly fields: infer Fields
  } & (new (
    given: infer Given
  ) => infer Made)
    ? { readonly given: Given; readonly held: Pick<Made, (Exclude<keyof Fields, "_tag"> | "retryable") & keyof Made> }
    : never
}
