import { FileSystem } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { Effect, Queue, Stream } from "effect"
import { providerLayer, type Skills, type Snapshot } from "../../../src/index.js"
import { type Disk, DiskError } from "../../../src/sources/filesystem/Disk.js"
import { makeMembers } from "../../../src/sources/filesystem/members.js"
import { nodeDisk } from "../../../src/sources/filesystem/nodeDisk.js"
import type { Settings } from "../../../src/sources/filesystem/Options.js"
import { platformDisk } from "../../../src/sources/filesystem/platformDisk.js"
import { settle } from "../../support/service.js"

/** The disks of both Layers, for `describe.each`. */
export const disks: Array<[string, Disk]> = [
  ["Node's disk", nodeDisk],
  ["the platform's disk", Effect.runSync(Effect.provide(Effect.map(FileSystem, platformDisk), NodeFileSystem.layer))]
]

export const layerOn = (disk: Disk, settings: Settings) => providerLayer(makeMembers(disk, settings))

/** A real disk that tells what was read and what is watched, and whose watches a test can refuse or silence. */
export const spyOn = (real: Disk) => {
  const spy = {
    reads: new Set<string>(),
    /** The same paths, once for each read. */
    everyRead: [] as Array<string>,
    stats: 0,
    opened: 0,
    listed: [] as Array<string>,
    watched: [] as Array<string>,
    maxWatches: Infinity,
    isDeaf: false
  }
  const noteRead = (path: string) => spy.reads.add(path) && spy.everyRead.push(path)
  const noted = <C extends (path: string, ...rest: Array<number>) => unknown>(
    call: C,
    note: (path: string) => unknown
  ) =>
    ((path, ...rest) => {
      note(path)
      return call(path, ...rest)
    }) as C
  const spied = <D extends Disk | NonNullable<Disk["immediate"]>>(calls: D): D => ({
    ...calls,
    read: noted(calls.read, noteRead),
    stat: noted(calls.stat, () => spy.stats++)
  })
  const disk: Disk = {
    ...spied(real),
    immediate: real.immediate && {
      ...spied(real.immediate),
      readPlainFile: noted(real.immediate.readPlainFile, noteRead),
      readDirectory: noted(real.immediate.readDirectory, (path) => spy.listed.push(path))
    },
    watch: (path, listener, isRecursive) => {
      if (spy.watched.length >= spy.maxWatches) return new DiskError({ path, code: "ENOSPC" })
      const watcher = real.watch(path, (event, name) => spy.isDeaf || listener(event, name), isRecursive)
      if (watcher instanceof DiskError) return watcher
      spy.watched.push(path)
      spy.opened++
      return {
        close: () => {
          watcher.close()
          spy.watched.splice(spy.watched.indexOf(path), 1)
        }
      }
    }
  }
  return Object.assign(spy, { disk })
}

/**
 * Gives the function that waits until the snapshot is as wanted. It looks only when a change is announced, and gives
 * up long before the periodic check could hide a missed event.
 */
export const follow = (skills: Skills, cwd?: string) =>
  Effect.gen(function* () {
    const revisions = yield* Queue.unbounded<number>()
    yield* Effect.forkScoped(Stream.runForEach(skills.changes, (revision) => Queue.offer(revisions, revision)))
    yield* settle
    yield* skills.snapshot({ cwd })
    return (holds: (snapshot: Snapshot) => boolean) =>
      Effect.gen(function* () {
        while (true) {
          const snapshot = yield* skills.snapshot({ cwd })
          if (holds(snapshot)) return snapshot
          yield* Queue.take(revisions).pipe(
            Effect.timeoutFail({
              duration: "20 seconds",
              onTimeout: () => new Error(`No change came after ${JSON.stringify(snapshot)}`)
            })
          )
        }
      })
  })

/** For `follow`: exactly these skills, each as `name` or `name=version`. */
export const shows =
  (...wanted: Array<string>) =>
  ({ skills }: Snapshot) =>
    skills.map(({ name, frontmatter: { v } }) => (v === undefined ? name : `${name}=${v}`)).join() === wanted.join()
