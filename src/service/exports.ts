/**
 * What of a catalog may leave the host, as a site, a database or a folder. `build`, `publish` and `pull` all ask here.
 * @module
 */
import * as Effect from "effect/Effect"
import { type Diagnostic, warning } from "../skill/Diagnostic.js"
import { booleanOf } from "../skill/file/values.js"
import { describeOmission, type Omission, onTerms, type ReadTerms } from "../skill/files.js"
import { SKILL_FILE } from "../skill/paths.js"
import { pluginFilesLeftOut } from "../skill/pluginFiles.js"
import { type SkillDefinition, type SkillDescriptor, shownPathOf } from "../skill/Skill.js"
import type { GetError } from "../skill/SkillError.js"
import { describeStandIn, noticingStandIns, type StandIn } from "../skill/standIns.js"
import type { SkillFiles } from "../skill/Tool.js"
import type { ApprovalError } from "../skill/ToolError.js"
import type { Skills } from "./Skills.js"
import { behind, type Snapshot } from "./Snapshot.js"

/** Why the host keeps a skill to itself, if it does. Any other raw skill is for its readers to guard. */
export const whyNotExported = ({ name, exportable, load, withheldBecause }: SkillDescriptor): string | undefined => {
  if (exportable !== false) return undefined
  if (withheldBecause !== undefined) return `Skill "${name}" is not exported. ${withheldBecause}`
  const why = load === "BLOCKED" ? "The host has blocked it" : 'It is raw, and the host\'s "load" map does not allow it'
  return `Skill "${name}" is not exported. ${why}.`
}

/** Whether a skill is among the `skills` of `exportsOf`. */
export const isExported = (skill: SkillDescriptor): boolean =>
  whyNotExported(skill) === undefined && skill.tools.length === 0

/** What shows that a skill is for its repository's maintainers, if anything does. It can still be exported. */
export const whyNotForUsers = (snapshot: Snapshot, skill: SkillDescriptor): string | undefined => {
  const { internal } = skill.metadata
  if (internal === true || booleanOf(internal)) return `"${skill.name}" is marked with metadata.internal`
  return behind(snapshot).isFixture(skill) ? `"${skill.name}" lies among test fixtures` : undefined
}

/** A catalog as it is exported. */
export interface Exports {
  readonly skills: ReadonlyArray<SkillDescriptor>
  /** Those that cannot leave because they have tools, which are code. */
  readonly withTools: ReadonlyArray<SkillDescriptor>
  /** The catalog's own, and one for each skill that the host keeps or that is not for users. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** What shows that the catalog may lack a skill. */
  readonly gaps: ReadonlyArray<Diagnostic>
}

/** Whether a catalog's diagnostic is worth repeating for a copy. Copying names the LFS pointers that it really meets. */
export const concernsCopy = ({ code }: Diagnostic): boolean =>
  code !== "withheld" && code !== "git-lfs-pointer" && !code.startsWith("host-tool-")

export const exportsOf = (snapshot: Snapshot): Exports => {
  const allowed = snapshot.skills.filter((skill) => whyNotExported(skill) === undefined)
  const kept = snapshot.skills.flatMap((skill) => {
    const why = whyNotExported(skill)
    return why === undefined ? [] : [warning("not-exported", why, { path: shownPathOf(skill) })]
  })
  const skills = allowed.filter(isExported)
  const notForUsers = skills.flatMap((skill) => {
    const why = whyNotForUsers(snapshot, skill)
    if (why === undefined) return []
    return [
      warning("not-for-users", `${why}, and is published with the rest. Exclude it, unless it is meant for users.`, {
        path: shownPathOf(skill)
      })
    ]
  })
  return {
    skills,
    withTools: allowed.filter(({ tools }) => tools.length > 0),
    diagnostics: [...snapshot.diagnostics.filter(concernsCopy), ...kept, ...notForUsers],
    gaps: snapshot.diagnostics.filter(({ severity, code }) => severity === "error" || code === "nothing-pinned")
  }
}

/** One skill on its way out. */
export interface Export {
  readonly skill: SkillDefinition
  /** Without secrets and clutter. */
  readonly files: SkillFiles
  /** One for each file or folder that listing `files` has left out, and for each file that only stands in for another. */
  readonly omissions: () => Array<Diagnostic>
}

/** The service's files as anyone but the host may have them. Nobody is asked, since the host itself is copying. */
export const sharedFiles = (
  skills: Skills,
  cwd: string | undefined,
  onOmission?: ReadTerms["onOmission"]
): SkillFiles =>
  onTerms(
    {
      get: (name) => skills.get(name, { cwd }),
      listResources: (name) => skills.listResources(name, { cwd }),
      readResource: (name, path) => skills.readResource(name, path, { cwd })
    },
    () => ({ audience: "shared", onOmission })
  )

/** Reads a skill afresh, since its own file may restrict it more than its listing did. Check `whyNotExported` again. */
export const openExport = Effect.fnUntraced(function* (
  skills: Skills,
  name: string,
  cwd: string | undefined
): Effect.fn.Return<Export, GetError | ApprovalError> {
  const omitted = new Map<string, Omission>()
  const standIns = new Map<string, StandIn>()
  const files = noticingStandIns(
    sharedFiles(skills, cwd, (omission) => void omitted.set(omission.path, omission)),
    (path, found) => standIns.set(path, found)
  )
  const skill = yield* files.get(name)
  const at = { path: shownPathOf(skill) }
  const folder = at.path?.endsWith(SKILL_FILE) ? at.path.slice(0, -SKILL_FILE.length) : `${skill.name}/`
  const omissions = (): Array<Diagnostic> => [
    ...Array.from(omitted.values(), (omission) => describeOmission(skill.name, omission, at)),
    ...Array.from(standIns, ([path, found]) => describeStandIn(found, { path: folder + path })),
    ...pluginFilesLeftOut(skill)
  ]
  return { skill, files, omissions }
})
