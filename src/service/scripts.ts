import * as Effect from "effect/Effect"
import type { Subject } from "../security/approval.js"
import { onTerms, withTerms } from "../skill/files.js"
import { serverOf } from "../skill/Skill.js"
import { changedSince, type GetError } from "../skill/SkillError.js"
import type { CallContext, SkillFiles } from "../skill/Tool.js"
import { findEntry } from "./Catalog.js"
import { agreesWith, type Manifest, makeManifest } from "./Manifest.js"
import { pinOf } from "./providerCalls.js"
import { define, type Read, scriptsNeedConsent, subjectOf, versionOf } from "./reads.js"

export interface Scripts {
  readonly files: SkillFiles
  /** The version that a question is about, and that `files` are held to. */
  readonly digest?: string
  /** A person's leave to run them, where that is needed whatever the tool's level. */
  readonly consent?: Subject | undefined
}

/** The same files, of which this skill's are refused unless they are as the manifest has them. */
const heldTo = (files: SkillFiles, skill: string, manifest: Manifest): SkillFiles => ({
  ...files,
  readResource: (name, path) =>
    Effect.filterOrFail(
      files.readResource(name, path),
      (bytes) => name !== skill || (agreesWith(manifest, path, bytes) ?? false),
      () => changedSince("its scripts were approved", skill)
    )
})

/** Whether the caller can reach a skill. One that it cannot is left to the handler, which meets that refusal. */
export const reachOf = (context: CallContext, name: string): Effect.Effect<"reached" | "missing" | "failed"> =>
  Effect.match(withTerms(context.files.listResources(name), { fetchesNothing: true }), {
    onSuccess: () => "reached",
    onFailure: ({ _tag }) => (_tag === "SkillNotFound" ? "missing" : "failed")
  })

/** For a call that runs a skill's scripts: all the files that those need, of the one version that is asked about. */
export const scriptsOf = Effect.fnUntraced(function* (
  read: Read,
  context: CallContext,
  name: string,
  isAsked: boolean
): Effect.fn.Return<Scripts, GetError> {
  const target = findEntry(read.catalog, name)
  const filesOf = (allowedVersion?: string): SkillFiles =>
    onTerms(context.files, (each) => (each === name ? { audience: "script", allowedVersion } : {}))
  if (target === undefined || !(isAsked || scriptsNeedConsent(target))) return { files: filesOf() }
  // Nobody is asked about a skill that this model cannot reach.
  const reach = yield* reachOf(context, name)
  if (reach === "missing") return { files: filesOf() }
  const pin = yield* pinOf(target)
  if (pin === undefined && !scriptsNeedConsent(target)) {
    const manifest = yield* makeManifest(target, yield* define({ ...read, invoker: undefined }, target))
    return { files: heldTo(filesOf(), name, manifest), digest: manifest.digest }
  }
  const version = versionOf(target, pin)
  if (!scriptsNeedConsent(target)) return { files: filesOf(version), digest: version }
  if (reach === "failed") return { files: filesOf() }
  const input = { path: target.descriptor.path, server: serverOf(target.descriptor) }
  const consent: Subject = { ...subjectOf(target.descriptor, version), action: "run", input }
  return { files: filesOf(version), digest: version, consent }
})
