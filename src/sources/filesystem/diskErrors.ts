import { InvalidSkill, SkillAccessDenied, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import type { DiskError } from "./Disk.js"

/** The tagged error for a file that is there and cannot be read. */
export const unreadable = (failure: DiskError): SourceError => {
  const reason = `${failure.path} cannot be read, because ${failure.message}`
  if (failure.isDenied) return new SkillAccessDenied({ reason })
  return failure.isPassing ? new SkillUnavailable({ reason }) : new InvalidSkill({ reason })
}
