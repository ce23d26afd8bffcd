export { renderCatalog } from "./agent/catalog.js"
export * as MemoryProvider from "./provider/MemoryProvider.js"
export type { MemorySkill } from "./provider/memorySkill.js"
export {
  type Candidate,
  ChangeFeed,
  type Discovery,
  Rank,
  ResourceListing,
  type SkillContent,
  SkillDiscovery,
  SkillProvider,
  SkillText
} from "./provider/Provider.js"
export { type ProviderMembers, providerLayer } from "./provider/providerLayer.js"
export type { ProviderEntry } from "./service/ProviderEntry.js"
export { SkillService } from "./service/SkillService.js"
export type { Lookup, Skills } from "./service/Skills.js"
export type { ProviderStatus, Snapshot } from "./service/Snapshot.js"
export type { Diagnostic } from "./skill/Diagnostic.js"
export type { Limits } from "./skill/Limits.js"
export {
  type Resource,
  SecurityLevel,
  type ShadowedSkill,
  SkillCategory,
  type SkillDefinition,
  type SkillDescriptor
} from "./skill/Skill.js"
export * from "./skill/SkillError.js"
