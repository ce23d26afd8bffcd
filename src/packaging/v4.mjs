/**
 * Assembles the package `effect-skills-v4` from `dist`: the adapter, with the library and Effect 3 bundled inside it.
 * The adapter's source calls Effect 4 `effect-4`, and in the package that is `effect`.
 * @module
 */
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { isAbsolute, join, resolve } from "node:path"
import { build } from "esbuild"
import { rollup } from "rollup"
import { dts } from "rollup-plugin-dts"
import { noticesOf } from "./notices.mjs"
import { writeOutTypes } from "./plainTypes.mjs"

const main = JSON.parse(readFileSync("package.json", "utf8"))

const ADAPTER = "dist/adapters/effect4"

/** The adapter's module for each subpath. They are named as in the main package. */
const modules = {
  ".": "index",
  ...Object.fromEntries([
    ...["promise", "ai-sdk", "langchain"].map((name) => [`./${name}`, name]),
    ...["filesystem", "http", "git", "postgres", "mcp-client"].map((name) => [`./${name}`, `sources/${name}`]),
    ["./builtins", "builtins/index"],
    ...Object.keys(main.exports).flatMap((path) => (path.startsWith("./builtins/") ? [[path, path.slice(2)]] : []))
  ])
}

const fileOf = (subpath) => (subpath === "." ? "index" : subpath.slice(2).replace("/", "-"))

const entries = (extension) =>
  Object.fromEntries(
    Object.entries(modules).map(([subpath, module]) => [fileOf(subpath), `${ADAPTER}/${module}${extension}`])
  )

/** A peer that is built on Effect 3 is bundled with it, and some others serve only subpaths that this package lacks. */
const optionalPeers = Object.keys(main.peerDependenciesMeta).filter(
  (name) => !/^(?:@effect\/|vitest$|@modelcontextprotocol\/server$)/.test(name)
)

/** As in `src/peers`, the file's name is the advice in the error of an import that fails. */
const NEEDS = "effect-skills-v4-needs-effect@4-or-use-effect-skills.js"

const manifest = {
  name: `${main.name}-v4`,
  description: "Find, load and guard agent skills, from a project on Effect 4",
  ...Object.fromEntries(
    ["version", "keywords", "license", "type", "engines", "bin", "dependencies"].map((key) => [key, main[key]])
  ),
  exports: {
    ...Object.fromEntries(Object.keys(modules).map((subpath) => [subpath, `./dist/${fileOf(subpath)}.js`])),
    "./package.json": "./package.json"
  },
  peerDependencies: { effect: "^4.2.1" },
  peerDependenciesMeta: Object.fromEntries(optionalPeers.map((name) => [name, { optional: true }]))
}

const asPublished = (id) => id.replace(/^effect-4/, "effect")

const effect4 = {
  name: "effect-4",
  setup: (bundler) => {
    bundler.onResolve({ filter: /^effect-4\// }, ({ path }) => ({ path: asPublished(path), external: true }))
    // Every Effect 3 in a process shares the store under this key, and another dependency may bring an older one.
    bundler.onLoad({ filter: /effect[\\/]dist[\\/]esm[\\/]GlobalValue\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace("`effect/GlobalValue`", `"${manifest.name}@${manifest.version}"`)
    }))
  }
}

/** One build with shared chunks, so that the subpaths have one copy of the library's state. */
const writeCode = async (folder) => {
  const { metafile } = await build({
    entryPoints: entries(".js"),
    outdir: join(folder, "dist"),
    entryNames: "[name]-code",
    bundle: true,
    splitting: true,
    metafile: true,
    format: "esm",
    platform: "node",
    target: "node20",
    external: [...Object.keys(main.dependencies), ...optionalPeers, "pg-native"],
    plugins: [effect4],
    logLevel: "warning",
    // Names stay, for stack traces and for the jobs that reach a child process as source text.
    minifySyntax: true,
    legalComments: "none",
    // `pg` is CommonJS, and requires Node's modules.
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);'
    }
  })
  // Node resolves all of a file's own imports before the next file's, so an entry point must not name Effect itself.
  for (const name of Object.keys(entries(".js")))
    writeFileSync(join(folder, "dist", `${name}.js`), `import "./${NEEDS}"\nexport * from "./${name}-code.js"\n`)
  writeFileSync(join(folder, "dist", NEEDS), 'import "effect/SchemaIssue" // Effect 3 has no such module.\n')
  writeFileSync(join(folder, "dist/LICENSES.txt"), noticesOf(metafile, "This package bundles these packages."))
}

/** Keeps only what the entry points reach. Throws if that needs Effect 3, or another package that a user may lack. */
const writeDeclarations = async (folder) => {
  const data = resolve(ADAPTER, "data.d.ts")
  const plainTypes = {
    name: "plain-types",
    load: (id) => (id === data ? writeOutTypes("src/adapters/effect4/data.ts") : null)
  }
  const bundle = await rollup({
    input: entries(".d.ts"),
    external: (id, importer) => importer !== undefined && !id.startsWith(".") && !isAbsolute(id),
    treeshake: { moduleSideEffects: false },
    // Imports that nothing uses any more, and types that are reached but not exported, are both intended.
    onwarn: (warning, warn) => /^UNUSED_EXTERNAL_IMPORT$|^PLUGIN_WARNING$/.test(warning.code) || warn(warning),
    plugins: [plainTypes, dts()]
  })
  const { output } = await bundle.write({
    dir: join(folder, "dist"),
    // A module that is exported as a namespace then stays a module, with its doc comments.
    preserveModules: true,
    preserveModulesRoot: "dist",
    paths: (id) => (id.startsWith("effect/") ? `Effect 3: ${id}` : asPublished(id))
  })
  const allowed = [...output.map(({ fileName }) => fileName), "effect", ...optionalPeers]
  for (const { fileName, imports } of output) {
    const stray = imports.find((id) => !allowed.some((name) => id === name || id.startsWith(`${name}/`)))
    if (stray) throw new Error(`A public type in ${fileName} needs ${stray}. Take the core's types from data.ts.`)
  }
}

/** Writes the whole package into an empty folder. `npm run build` must have run. */
export const assemble = async (folder) => {
  mkdirSync(folder, { recursive: true })
  await writeCode(folder)
  await writeDeclarations(folder)
  // The command line has its own copy of all that it needs.
  cpSync("dist/bin", join(folder, "dist/bin"), { recursive: true })
  cpSync("LICENSE", join(folder, "LICENSE"))
  cpSync("docs/effect-4.md", join(folder, "README.md"))
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`)
}
