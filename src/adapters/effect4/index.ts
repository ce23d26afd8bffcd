/**
 * `effect-skills-v4`: the service, the provider contract, skills made in code and their guards, in Effect 4's terms.
 * In this folder, `Effect3` and `Core` name what stays private inside the package.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { MemoryProvider, SkillService } from "effect-skills-v4"
 *
 * const greet = { name: "greet", description: "Greet a new user.", body: "Say hello." }
 * const SkillsLive = SkillService.layer({ providers: [MemoryProvider.layer([greet])] })
 * await Effect.runPromise(SkillService.use((skills) => skills.get("greet")).pipe(Effect.provide(SkillsLive)))
 * ```
 * @module
 */
export {
  type AgentOptions,
  type AgentTool,
  type Conversation,
  type ConversationOptions,
  makeConversation,
  renderCatalog
} from "./Conversation.js"
export type {
  ApprovalRequest,
  AuditEvent,
  CatalogOptions,
  ConversationState,
  Diagnostic,
  FileEntry,
  Limits,
  Loading,
  Lookup,
  ParsedSkill,
  PastMessage,
  ProviderStatus,
  RenderedCatalog,
  Resource,
  SearchHit,
  SearchOptions,
  SecurityLevel,
  ShadowedSkill,
  SkillCategory,
  SkillContent,
  SkillDefinition,
  SkillDescriptor,
  Snapshot,
  SuggestOptions,
  ToolResult,
  UsageEvent
} from "./data.js"
export {
  ApprovalDenied,
  type ApprovalError,
  ApprovalListingNotSupported,
  ApprovalNotFound,
  ApprovalPending,
  type CallToolError,
  DiscoveryNotSupported,
  type GetError,
  InvalidOptions,
  InvalidResourcePath,
  InvalidSkill,
  InvalidToolInput,
  LimitExceeded,
  type ListResourcesError,
  ProviderNameTaken,
  ProviderNotFound,
  QueryTooLong,
  type ReadResourceError,
  ResourceListingNotSupported,
  ResourceNotFound,
  SkillAccessDenied,
  SkillNotFound,
  SkillUnavailable,
  SkillVerificationFailed,
  type SourceError,
  ToolBlocked,
  ToolFailed,
  ToolNotFound,
  UnsecuredRawSkill
} from "./errors.js"
export { type FilesOptions, filesProvider, parseSkill } from "./files.js"
export * as MemoryProvider from "./MemoryProvider.js"
export {
  type Candidate,
  ChangeFeed,
  type Discovery,
  type ProviderEntry,
  type ProviderMembers,
  providerLayer,
  Rank,
  ResourceListing,
  SkillDiscovery,
  SkillProvider,
  SkillText,
  SkillTools
} from "./Provider.js"
export * as SecureSkill from "./SecureSkill.js"
export { denyApproval, grantApproval, pendingApprovals, runApproved, SkillService } from "./SkillService.js"
export type { CallOptions, Skills } from "./Skills.js"
export * as SkillTool from "./SkillTool.js"
export {
  ApprovalStore,
  Approver,
  AuditLog,
  type CallContext,
  Embedder,
  Reranker,
  type SkillFiles,
  UsageLog
} from "./services.js"
export { defineSkill, type HostTools, type MemorySkill, type Tool, type ToolSkill } from "./Tool.js"
