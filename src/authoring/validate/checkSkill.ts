/**
 * Every check of one skill, and the estimate of what it costs in tokens.
 * @module
 */

import { basename, dirname, join, relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { describeOmission, omissionOf } from "../../skill/files.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { isSkillFileName } from "../../skill/paths.js"
import { hexDigestOf } from "../../system/digest.js"
import { doubledSkillFiles, keyLines, readSidecar, readSource, realPathOf, type SkillSource } from "../disk.js"
import { survey } from "../survey.js"
import {
  estimateTokens,
  invisibleAdvice,
  keepingRestrictions,
  keyAdvice,
  lengthAdvice,
  misplacedFlagAdvice
} from "./advice.js"
import { linkAdvice } from "./links.js"
import { mentionAdvice } from "./mentions.js"
import { heldStrictly, specificationErrors } from "./specification.js"

/** One skill file that was checked. */
export interface CheckedSkill {
  readonly path: string
  /** `null` if it does not load. */
  readonly name: string | null
  /** Estimates: its entry in the catalog, paid on every turn, and its body, paid when it is loaded. */
  readonly tokens: { readonly perTurn: number; readonly perLoad: number }
}

export interface Check {
  readonly skill: CheckedSkill
  /** Equal for two copies of one text. */
  readonly digest: string
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

interface Contents {
  readonly files: Array<string>
  readonly diagnostics: Array<Diagnostic>
}

/** A skill's own files, and the skills inside it that the loader did not list. */
const contentsOf = Effect.fnUntraced(function* (
  { path: file, text }: SkillSource,
  limits: Limits,
  isChecked: (file: string) => boolean
): Effect.fn.Return<Contents> {
  const found: Contents = { files: [], diagnostics: [] }
  if (!isSkillFileName(basename(file))) return found
  const root = dirname(file)
  const inside = join(realPathOf(root), sep)
  const isWhole = yield* survey(root, limits.filesPerSkill, ({ path, depth, files, skillFile, insideIgnored }) => {
    if (insideIgnored !== undefined || (depth > 0 && !realPathOf(path).startsWith(inside))) return false
    if (omissionOf(`${relative(root, path)}/`)?.reason === "clutter") return false
    const prefix = depth === 0 ? "" : `${relative(root, path).replaceAll(sep, "/")}/`
    if (depth > 0 && skillFile !== undefined) {
      // One that its parent points to is meant as a page of the parent.
      if (isChecked(skillFile) || text.includes(prefix + basename(skillFile))) return false
      const message = `It is inside the skill ${basename(root)}, so it is not listed. Move it out, or load with nested: true.`
      found.diagnostics.push(warning("skill-nested", message, { path: skillFile }))
      return false
    }
    for (const name of files) {
      const omission = omissionOf(prefix + name)
      if (omission?.reason === "secret")
        found.diagnostics.push(describeOmission(basename(root), omission, { path: file }))
      if (omission?.reason !== "clutter" && !isSkillFileName(name)) found.files.push(prefix + name)
    }
    return found.files.length <= limits.filesPerSkill
  })
  if (isWhole && found.files.length <= limits.filesPerSkill) return found
  const message = overLimit("The number of files or folders in the skill", "filesPerSkill", limits.filesPerSkill)
  return { files: [], diagnostics: [error("too-many-files", message, { path: file })] }
})

/** All that there is to say about one skill by itself. */
export const checkSkill = Effect.fnUntraced(function* (
  path: string,
  { limits, strict }: { readonly limits: Limits; readonly strict: boolean },
  isChecked: (file: string) => boolean
): Effect.fn.Return<Check> {
  const source = readSource(path, limits)
  const { fields } = source
  const keys = keyLines(source.text.slice(0, limits.frontmatterBytes))
  const contents = fields ? yield* contentsOf(source, limits, isChecked) : { files: [], diagnostics: [] }
  const sidecar = isSkillFileName(basename(path)) ? readSidecar(dirname(path), limits) : undefined
  // Advice does not repeat what the loader has said.
  const remarked = new Set(source.diagnostics.flatMap(({ severity, line }) => (severity === "warning" ? [line] : [])))
  const diagnostics = [
    ...source.diagnostics,
    ...(sidecar?.diagnostics ?? []),
    ...doubledSkillFiles(path),
    ...contents.diagnostics,
    ...keyAdvice(path, keys).filter(({ line }) => !remarked.has(line)),
    ...lengthAdvice(source, keys).filter(({ code }) => !source.diagnostics.some((each) => each.code === code)),
    ...(fields ? invisibleAdvice(source) : []),
    ...misplacedFlagAdvice(source, keys),
    ...linkAdvice(source, contents.files),
    ...mentionAdvice(source, contents.files, limits)
  ]
  const all = strict ? [...diagnostics.map(heldStrictly), ...specificationErrors(source, keys)] : diagnostics
  const isInCatalog = fields !== undefined && fields.modelInvocable !== false && sidecar?.modelInvocable !== false
  const entry = isInCatalog ? [fields.name, fields.description, fields.whenToUse, fields.whenNotToUse].join(" ") : ""
  return {
    skill: {
      path,
      name: fields?.name ?? null,
      tokens: { perTurn: estimateTokens(entry.trim()), perLoad: estimateTokens(source.body) }
    },
    digest: hexDigestOf(source.text),
    diagnostics: all.map((each) => keepingRestrictions(fields, each))
  }
})
