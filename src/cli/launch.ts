#!/usr/bin/env node
// Starts the bundled command line from V8's code cache, since compiling Effect is most of a short command's time.
// The build makes the cache. Another version of Node declines it, and compiles as usual.
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Script } from "node:vm"

/** Set by the bundler, and true only in the launcher that it runs once to make the cache. */
declare const WRITES_CACHE: boolean

const filename = join(__dirname, "cli.js")
const cachePath = join(__dirname, "cli.cache")

const readCache = (): { readonly cachedData?: Buffer } => {
  try {
    return { cachedData: readFileSync(cachePath) }
  } catch {
    return {}
  }
}

const script = new Script(`(function (require, __filename) {${readFileSync(filename, "utf8")}\n})`, {
  filename,
  ...readCache()
})
// At exit, so that it also holds the functions that were compiled on their first call.
if (WRITES_CACHE) process.on("exit", () => writeFileSync(cachePath, script.createCachedData()))
script.runInThisContext()(require, filename)
