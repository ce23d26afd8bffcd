import * as Effect from "effect/Effect"
import { isWithin } from "../../system/paths.js"
import { type Disk, DiskError } from "./Disk.js"

/** Asked for on each use, since the folder may be made after the provider. */
export const boundaryOf = (disk: Disk, folder: string): Effect.Effect<string> =>
  Effect.orElseSucceed(disk.realPath(folder), () => folder)

/** A disk that reads nothing outside `folder`. Each call checks anew, since a link may have changed after the scan. */
export const confinedDisk = (disk: Disk, folder: string): Disk => {
  const inside = Effect.fnUntraced(function* (path: string): Effect.fn.Return<string, DiskError> {
    const real = yield* disk.realPath(path)
    return isWithin(yield* boundaryOf(disk, folder), real) ? real : yield* new DiskError({ path, code: "OUTSIDE" })
  })
  return {
    ...disk,
    immediate: undefined,
    readDirectory: (path) => Effect.flatMap(inside(path), disk.readDirectory),
    stat: (path) => Effect.flatMap(inside(path), disk.stat),
    read: (path, length, maxSize) => Effect.flatMap(inside(path), (real) => disk.read(real, length, maxSize))
  }
}
