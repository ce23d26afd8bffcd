/**
 * Tools for those who write and publish skills: `init`, `validate`, `why`, `build` and `pull`.
 * @module
 */

import "../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"

export { SkillWriteFailed } from "../system/skillFolder.js"
export { type BuildOptions, BuildRefused, type BuiltSite, build } from "./build/build.js"
export { SiteWriteFailed } from "./build/siteFolder.js"
export { type InitOptions, init, SkillNotCreated } from "./init.js"
export { type PullError, PullRefused } from "./pull/draft.js"
export { type Pulled, type PullOptions, pull } from "./pull/pull.js"
export type { CheckedSkill } from "./validate/checkSkill.js"
export { type ValidateOptions, type Validation, validate } from "./validate/validate.js"
export type { Fate, Sighting } from "./why/Sighting.js"
export { type Explanation, why } from "./why/why.js"
