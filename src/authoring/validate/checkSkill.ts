/**
 * Every check of one skill, and the estimate of what it costs in tokens.
 * @module
 */

import { basename, dirname } from "node:path"
import * as Effect from "effect/Effect"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { evaluationKindOf } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { isSkillFileName } from "../../skill/paths.js"
import type { Surroundings } from "../../sources/filesystem/reach.js"
import { hexDigestOf } from "../../system/digest.js"
import { doubledSkillFiles, keyLines, readSidecar, readSource } from "../disk.js"
import { readEvaluationFiles } from "../eval/files.js"
import {
  estimateTokens,
  invisibleAdvice,
  keepingRestrictions,
  keyAdvice,
  lengthAdvice,
  misplacedFlagAdvice,
  PLACEHOLDER
} from "./advice.js"
import { contentsOf, NO_CONTENTS } from "./contents.js"
import { linkAdvice } from "./links.js"
import { mentionAdvice } from "./mentions.js"
import type { Pitch } from "./overlap.js"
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
  /** Absent if no model is shown it, or its author has not written one yet. */
  readonly pitch: Pitch | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** All that there is to say about one skill by itself. */
export const checkSkill = Effect.fnUntraced(function* (
  path: string,
  { limits, strict }: { readonly limits: Limits; readonly strict: boolean },
  skillAt: Surroundings["skillAt"]
): Effect.fn.Return<Check> {
  const source = readSource(path, limits)
  const { fields } = source
  const keys = keyLines(source.text.slice(0, limits.frontmatterBytes))
  const contents = fields ? yield* contentsOf(source, limits, skillAt) : NO_CONTENTS
  const folder = isSkillFileName(basename(path)) ? dirname(path) : undefined
  const sidecar = folder === undefined ? undefined : readSidecar(folder, limits)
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
    ...(yield* linkAdvice(source, contents)),
    ...mentionAdvice(source, contents.files, limits),
    ...(fields && folder && contents.files.some(evaluationKindOf)
      ? readEvaluationFiles(folder, fields.name, limits).diagnostics
      : [])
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
    digest: hexDigestOf(`${isInCatalog} ${source.text}`),
    pitch:
      isInCatalog && fields.description !== PLACEHOLDER
        ? { name: fields.name, text: entry.slice(fields.name.length), path, line: keys.get("description")?.line }
        : undefined,
    diagnostics: all.map((each) => keepingRestrictions(fields, each))
  }
})
