// Bundles the command line into dist/bin, so that it starts quickly and needs no other package.
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { build } from "esbuild"

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"))
const bundled = new Set()

const bundle = async (name, options) => {
  const { metafile } = await build({
    outfile: `dist/bin/${name}.js`,
    bundle: true,
    minify: true,
    metafile: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    logLevel: "warning",
    ...options
  })
  for (const { inputs } of Object.values(metafile.outputs)) for (const path of Object.keys(inputs)) bundled.add(path)
}

/** Large libraries that few commands need. Each gets a file of its own, which is read on first use. */
const chunks = [
  { name: "mcp", filter: /^@modelcontextprotocol\//, used: new Set() },
  { name: "pg", filter: /^pg(-|$)/, used: new Set() }
]

const chunksApart = {
  name: "chunks-apart",
  setup({ onResolve, onLoad }) {
    for (const { name, filter, used } of chunks) {
      onResolve({ filter: new RegExp(`^\\./${name}\\.js$`) }, ({ path }) => ({ path, external: true }))
      onResolve({ filter }, ({ path }) => ({ path, namespace: name }))
      onLoad({ filter, namespace: name }, ({ path }) => {
        used.add(path)
        return { contents: `module.exports = require("./${name}.js")[${JSON.stringify(path)}]()` }
      })
    }
  }
}

const bundleLauncher = (writesCache) =>
  bundle("main", { entryPoints: ["src/cli/launch.ts"], define: { WRITES_CACHE: String(writesCache) } })

const noticeOf = (folder) => {
  const { name, version, license } = readJson(`${folder}/package.json`)
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, "utf8"))
  // A few packages keep their licence at the end of the README.
  const inReadme = () => /^#+ licen[cs]e[\s\S]*/im.exec(readFileSync(`${folder}/README.md`, "utf8"))?.[0] ?? ""
  return `${name} ${version} (${license})\n\n${(texts.length > 0 ? texts.join("\n") : inReadme()).trim()}\n`
}

rmSync("dist/bin", { recursive: true, force: true })

await bundle("cli", {
  entryPoints: ["src/cli/main.ts"],
  plugins: [chunksApart],
  supported: { "dynamic-import": false },
  // `createRequire`, its only reader, takes a path as well as a URL.
  define: { PACKAGE_VERSION: JSON.stringify(readJson("package.json").version), "import.meta.url": "__filename" }
})

for (const { name, used } of chunks) {
  const contents = Array.from(
    used,
    (path) => `exports[${JSON.stringify(path)}] = () => require(${JSON.stringify(path)})`
  ).join("\n")
  await bundle(name, { stdin: { contents, resolveDir: "." }, external: ["pg-native"] })
}

// Only a script can have a code cache on Node 20.
writeFileSync("dist/bin/package.json", JSON.stringify({ type: "commonjs" }))
await bundleLauncher(true)
execFileSync(process.execPath, ["dist/bin/main.js", "list", "--root", "examples/skills"])
await bundleLauncher(false)

const folders = new Set([...bundled].flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []))
const notices = ["The command line bundles these packages.\n", ...[...folders].sort().map(noticeOf)]
writeFileSync("dist/bin/LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n\n`))
