/**
 * Tools for those who write and publish skills: `init`, `validate`, `eval`, `why`, `build` and `pull`. And for a team's
 * locked set of them: `add`, `sync`, `update` and `remove`.
 * @module
 */

import "../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"

export { InvalidLock } from "../sources/filesystem/lock/Lock.js"
export { SkillWriteFailed } from "../system/skillFolder.js"
export { type BuildOptions, BuildRefused, type BuiltSite, build } from "./build/build.js"
export { SiteWriteFailed } from "./build/siteFolder.js"
export type { Benefit, CaseResult } from "./eval/cases.js"
export { type EvaluatedSkill, type EvaluateOptions, type Evaluation, evaluate } from "./eval/evaluate.js"
export type { QueryResult } from "./eval/triggers.js"
export { type Fact, factsOf } from "./facts.js"
export { type InitOptions, init, SkillNotCreated } from "./init.js"
export { type InitFromOptions, initFrom } from "./initFrom.js"
export { type PullError, PullRefused } from "./pull/draft.js"
export { type Pulled, type PullOptions, pull } from "./pull/pull.js"
export { type AddOptions, add } from "./team/add.js"
export { type LockError, LockRefused } from "./team/errors.js"
export type { Installation, InstalledSkill } from "./team/install.js"
export type { LockOptions } from "./team/Project.js"
export { type Removed, type RemoveOptions, remove } from "./team/remove.js"
export type { FileChange } from "./team/review.js"
export { type Synced, type SyncOptions, sync } from "./team/sync.js"
export { type UpdateOptions, update } from "./team/update.js"
export type { CheckedSkill } from "./validate/checkSkill.js"
export { type ValidateOptions, type Validation, validate } from "./validate/validate.js"
export type { Fate, Sighting } from "./why/Sighting.js"
export { type Explanation, why } from "./why/why.js"
