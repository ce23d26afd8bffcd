import { SKILL_LIMITS, SkillCatalogError, skillEntry } from "@modelcontextprotocol/server/ext/skills"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Access } from "../../agent/Access.js"
import { digestOf } from "../../archive/digest.js"
import { Approver } from "../../security/Approver.js"
import { sharedFiles } from "../../service/exports.js"
import type { Lookup } from "../../service/Skills.js"
import { isAsciiName } from "../../skill/names.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
import type { SkillFiles } from "../../skill/Tool.js"
import { type ReadWholeError, readWholeSkill } from "../../skill/wholeSkill.js"
import { uriOf } from "./uri.js"

/** A skill as the extension lists it. */
export type SkillEntry = Awaited<ReturnType<typeof skillEntry>>

/** The extension's rules leave no room for this skill. */
export class NotCarried extends Data.TaggedError("NotCarried")<{ readonly reason: string }> {}

/** The extension does not say who reads. A client learns from the frontmatter whether a skill is for its model. */
export const readerOf = (access: Access, skill: SkillDescriptor): Lookup =>
  access.lookup(skill.modelInvocable ? "model" : "user")

/** What keeps a skill out of the extension, as far as its descriptor tells. */
export const obstacleOf = ({ name, load }: SkillDescriptor): string | undefined => {
  if (!isAsciiName(name)) return "its name is not ASCII"
  return load === "REQUIRES_HITL" ? "reading it needs a person's approval, which a listing cannot ask for" : undefined
}

const EXTENSION_LIMITS = { filesPerSkill: SKILL_LIMITS.files - 1, archiveBytes: SKILL_LIMITS.bytes }
const tooMany = new NotCarried({ reason: `it has more than ${SKILL_LIMITS.files} files` })
const tooLarge = new NotCarried({ reason: `it has more than ${SKILL_LIMITS.bytes.toLocaleString("en-US")} bytes` })

/** By the SDK's own reader, which is the one that a client compares the entry with. */
const parseEntry = (name: string, file: Uint8Array): Effect.Effect<SkillEntry, NotCarried> =>
  Effect.tryPromise({
    try: () => skillEntry(name, { [SKILL_FILE]: file }),
    catch: (thrown) =>
      new NotCarried({
        reason:
          thrown instanceof SkillCatalogError
            ? thrown.problems.map(({ message }) => message).join("; ")
            : `its ${SKILL_FILE} cannot be parsed`
      })
  })

/**
 * Reads and hashes every file afresh: a changed resource moves no revision, so a kept digest could be wrong. The gate
 * loads the skill at each read, so it is passed before and after the other files, and not for each of them.
 */
export const entryOf = Effect.fnUntraced(
  function* (access: Access, skill: SkillDescriptor): Effect.fn.Return<SkillEntry, NotCarried | ReadWholeError> {
    const reason = obstacleOf(skill)
    if (reason !== undefined) return yield* new NotCarried({ reason })
    const { name } = skill
    const reader = readerOf(access, skill)
    const shared = sharedFiles(access.skills, reader.cwd)
    const own = yield* access.skills.readResource(name, SKILL_FILE, reader)
    const files = yield* Effect.catchTag(
      shared.listResources(name),
      "ResourceListingNotSupported",
      () => new NotCarried({ reason: "its source cannot list its files" })
    )
    const source: SkillFiles = {
      ...shared,
      listResources: () => Effect.succeed(files),
      readResource: (_, path) => (path === SKILL_FILE ? Effect.succeed(own) : shared.readResource(name, path))
    }
    const resources = yield* readWholeSkill(source, name, EXTENSION_LIMITS, ({ path, content }) =>
      Effect.succeed({ uri: uriOf(name, path), digest: digestOf(content), size: content.length })
    ).pipe(
      Effect.catchTag("LimitExceeded", (failure) =>
        Effect.fail(failure.limit === "filesPerSkill" ? tooMany : failure.limit === "archiveBytes" ? tooLarge : failure)
      )
    )
    const entry = yield* parseEntry(name, own)
    if (files.length > 0) yield* access.skills.get(name, reader)
    return { ...entry, resources: [...resources] }
  },
  // A file may have turned raw since it was listed. Nobody is asked for the sake of a digest.
  Effect.provideService(Approver, { ask: () => Effect.succeed(false) })
)
