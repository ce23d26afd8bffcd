/**
 * A skill under the host's policy, which is the only way in which a raw one reaches a model.
 * @module
 */
import * as Core from "../../security/SecureSkill.js"
import type { CodeSkill, SkillCategory } from "./data.js"
import { type AnyTool, type Policy, policyToCore, type SecureSkill, secureSkillFromCore } from "./Tool.js"

export type { Policy, SecureSkill }

/** Puts a skill's tools under a policy. A tool that the policy does not name is `BLOCKED`. */
export const make = <T extends AnyTool = never>(
  skill: CodeSkill & { readonly category: SkillCategory; readonly tools?: ReadonlyArray<T> },
  policy: NoInfer<Policy<T>>
): SecureSkill<T> =>
  // Its tools are the core's own at run time.
  secureSkillFromCore(Core.make(skill as never, policyToCore(policy)))
