/**
 * Noticing a link to a folder of skills that git checked out as a text file, as it does on Windows. It is named and not
 * followed, since no other client follows it.
 * @module
 */
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import type { Diagnostic } from "../../../skill/Diagnostic.js"
import { describeStandIn, MAX_STAND_IN_BYTES, standInOf } from "../../../skill/standIns.js"
import { DiskError } from "../Disk.js"
import type { Pass, Steps } from "./Pass.js"
import type { Node } from "./Tree.js"

/** The diagnostic for the file at `path`, if it is such a link. */
export function* textLinkAt(pass: Pass, file: Node, path: string): Steps<Diagnostic | undefined> {
  const read = yield* Effect.merge(pass.disk.read(file.real, MAX_STAND_IN_BYTES, MAX_STAND_IN_BYTES))
  const guess = read instanceof DiskError ? undefined : standInOf(read.bytes, () => true)
  if (read instanceof DiskError || guess?.kind !== "link") return undefined
  const target = yield* pass.follow(guess.target, file.parent)
  const found = standInOf(read.bytes, () => !(target instanceof DiskError) && target.kind === "directory")
  return found && describeStandIn(found, { path })
}

/** The same for a root that is no folder. The link may be the root, or the client's folder that holds it. */
export function* textLinkOnWayTo(pass: Pass, root: string): Steps<Diagnostic | undefined> {
  for (const path of [root, dirname(root)]) {
    const target = yield* pass.follow(path)
    if (!(target instanceof DiskError))
      return target.kind === "file" ? yield* textLinkAt(pass, target.node, path) : undefined
  }
  return undefined
}
