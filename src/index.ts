/**
 * The root entry point: the service, the provider contract, skills made in code and their guards. It needs no Node
 * module and no optional peer.
 * @module
 */
import "./peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"

export type { AgentTool, ToolResult } from "./agent/AgentTool.js"
export {
  type AgentOptions,
  type Conversation,
  type ConversationOptions,
  makeConversation
} from "./agent/Conversation.js"
export { type CatalogOptions, type RenderedCatalog, renderCatalog } from "./agent/catalog.js"
export type { Loading } from "./agent/onLoad.js"
export type { PastMessage } from "./agent/state.js"
export { ConversationState } from "./agent/state.js"
export { type FilesOptions, filesProvider } from "./provider/files/filesProvider.js"
export type { FileEntry } from "./provider/files/Store.js"
export * as MemoryProvider from "./provider/MemoryProvider.js"
export type { MemorySkill } from "./provider/memoryStore.js"
export {
  type Candidate,
  ChangeFeed,
  type Discovery,
  type ProviderMembers,
  providerLayer,
  Rank,
  ResourceListing,
  type SkillContent,
  SkillDiscovery,
  SkillProvider,
  SkillText,
  SkillTools
} from "./provider/Provider.js"
export { Embedder } from "./search/Embedder.js"
export { Reranker } from "./search/Reranker.js"
export { ApprovalStore } from "./security/ApprovalStore.js"
export { Approver } from "./security/Approver.js"
export { type AuditEvent, AuditLog } from "./security/AuditLog.js"
export { denyApproval, grantApproval } from "./security/pending.js"
export * as SecureSkill from "./security/SecureSkill.js"
export type { CallToolError } from "./service/Gate.js"
export type { HostTools } from "./service/HostTools.js"
export { pendingApprovals, runApproved } from "./service/inbox.js"
export type { ProviderEntry } from "./service/ProviderEntry.js"
export { SkillService } from "./service/SkillService.js"
export type { CallOptions, Lookup, Skills } from "./service/Skills.js"
export type { ProviderStatus, Snapshot } from "./service/Snapshot.js"
export { SearchHit, type SearchOptions, type SuggestOptions } from "./service/search.js"
export { UsageEvent, UsageLog } from "./service/UsageLog.js"
export type { Diagnostic } from "./skill/Diagnostic.js"
export { type ParsedSkill, parseSkill } from "./skill/file/content.js"
export type { Limits } from "./skill/Limits.js"
export {
  Resource,
  SecurityLevel,
  type ShadowedSkill,
  SkillCategory,
  SkillDefinition,
  SkillDescriptor
} from "./skill/Skill.js"
export {
  DiscoveryNotSupported,
  type GetError,
  InvalidOptions,
  InvalidResourcePath,
  InvalidSkill,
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
  type SourceError
} from "./skill/SkillError.js"
export * as SkillTool from "./skill/SkillTool.js"
export type { CallContext, SkillFiles, Tool } from "./skill/Tool.js"
export { defineSkill, type ToolSkill } from "./skill/Tool.js"
export {
  ApprovalDenied,
  type ApprovalError,
  ApprovalListingNotSupported,
  ApprovalNotFound,
  ApprovalPending,
  ApprovalRequest,
  InvalidToolInput,
  ToolBlocked,
  ToolFailed,
  ToolNotFound,
  UnsecuredRawSkill
} from "./skill/ToolError.js"
