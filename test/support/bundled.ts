import { mkdtempSync } from "node:fs"
import { join, parse } from "node:path"
import { buildSync } from "esbuild"
import { inject } from "vitest"

const built = new Map<string, string>()

/** A program for `node` to run, as a bundle. Loading Effect's modules one by one takes longer than most tests do. */
export const bundled = (entry: string) => {
  if (!built.has(entry)) {
    const outdir = mkdtempSync(join(inject("scratch"), "bundle-"))
    buildSync({
      entryPoints: [entry],
      outdir,
      outExtension: { ".js": ".mjs" },
      bundle: true,
      splitting: true,
      platform: "node",
      format: "esm",
      banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url)' }
    })
    built.set(entry, join(outdir, `${parse(entry).name}.mjs`))
  }
  return built.get(entry)
}
