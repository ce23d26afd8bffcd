import type { Candidate } from "../../provider/Provider.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import type { SidecarPolicy } from "../../skill/file/sidecar.js"
import { DiskError, type Stamp } from "./Disk.js"
import type { Root } from "./roots.js"

/** What was made of a file. `value` stays the same object for as long as the file is unchanged. */
export interface Reading<A> extends Stamp {
  readonly value: A
  /** The way by which it was found, which is part of its value. */
  readonly path: string
  readonly root: Root
  /** The whole file, if it was so new that another write might leave its stamp the same. */
  readonly recentBytes: Uint8Array | undefined
  readonly readAt: number
}

export interface FoundSkill {
  readonly candidate: Candidate | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** The same skill under the sidecar that was last beside it, or the code of the failure to read that. */
  governed?: FoundSkill & { readonly cause: SidecarPolicy | string }
}

/** One for each way to the file. Nearly always there is one way. */
export type Readings<A> = ReadonlyArray<Reading<A>> | undefined

const isSameKind = (left: Root, right: Root): boolean =>
  left.source === right.source && left.rank === right.rank && left.plugin === right.plugin

export const findReading = <A>(readings: Readings<A>, path: string, root: Root): Reading<A> | undefined =>
  readings?.find((each) => each.path === path && isSameKind(each.root, root))

/** Ways that nobody takes any longer must not pile up, as they would behind a link that is renamed again and again. */
const MAX_WAYS = 256

export const replaceReading = <A>(
  readings: Readings<A>,
  old: Reading<A> | undefined,
  fresh: Reading<A> | DiskError
): Readings<A> => {
  if (fresh instanceof DiskError) return undefined
  return readings === undefined ? [fresh] : [fresh, ...readings.filter((each) => each !== old)].slice(0, MAX_WAYS)
}
