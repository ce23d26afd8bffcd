import { type SpawnSyncOptions, spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { tempTree } from "./files.js"

export const binPath = resolve("dist/bin/main.js")

/** Runs the built command line with an empty home folder. */
export const cli = (args: Array<string>, options: SpawnSyncOptions = {}) => {
  const env = { PATH: process.env.PATH, HOME: tempTree(), ...options.env }
  const { status, stdout, stderr } = spawnSync(process.execPath, [binPath, ...args], {
    timeout: 50_000,
    ...options,
    env
  })
  return { status, bytes: stdout as Buffer, stdout: stdout.toString(), stderr: stderr.toString() }
}
