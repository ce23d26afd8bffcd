// Bundles the command line into dist/bin, so that it starts quickly and needs no other package.
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { isBuiltin } from "node:module"
import { basename, resolve } from "node:path"
import { build, transform } from "esbuild"
import { rollup } from "rollup"
import { noticesOf } from "./src/packaging/notices.mjs"

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"))

// esbuild resolves, shakes and splits at each `import()`, so that a command reads only the code that it may run.
const { outputFiles, metafile } = await build({
  entryPoints: ["src/cli/launch.ts"],
  outdir: "dist/bin",
  write: false,
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: ["pg-native"],
  logLevel: "warning",
  // `createRequire`, its only reader, takes a path as well as a URL.
  define: { PACKAGE_VERSION: JSON.stringify(readJson("package.json").version), "import.meta.url": "__filename" }
})
const pieces = new Map(outputFiles.map(({ path, text }) => [path, text]))

/** esbuild leaves other characters in regular expressions, and one is enough to make V8 hold a file as UTF-16. */
const asAscii = (code) =>
  code.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

// It splits only ES modules, and into dozens of pieces for each command. Rollup joins those that load together, as
// CommonJS, which Node loads sooner.
const joined = await rollup({
  input: resolve("dist/bin/launch.js"),
  external: (id) => isBuiltin(id),
  treeshake: false,
  plugins: [{ name: "pieces", resolveId: (id) => resolve("dist/bin", id), load: (id) => pieces.get(id) }]
})

// V8 builds the character sets of a literal with `\p{…}` while it parses the file. As a constructor call, it waits for its first use.
const supported = { "regexp-unicode-property-escapes": false }

rmSync("dist/bin", { recursive: true, force: true })
await joined.write({
  dir: "dist/bin",
  format: "cjs",
  dynamicImportInCjs: false,
  externalLiveBindings: false,
  // Nearly every command needs all that `list` does, so that is one file.
  manualChunks: { core: [...pieces.keys()].filter((path) => /^(?:main|list)-/.test(basename(path))) },
  entryFileNames: "main.js",
  chunkFileNames: ({ name }) => `${name.replace(/-[A-Z\d]{8}$/, "")}-[hash].js`,
  plugins: [
    {
      name: "minify",
      renderChunk: async (code) => asAscii((await transform(code, { minify: true, format: "cjs", supported })).code)
    }
  ]
})
chmodSync("dist/bin/main.js", 0o755)
writeFileSync("dist/bin/package.json", JSON.stringify({ type: "commonjs" }))

writeFileSync("dist/bin/LICENSES.txt", noticesOf(metafile, "The command line bundles these packages."))
