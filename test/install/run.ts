// Installs the package as a user would, outside the checkout: from `npm pack` of what is built, and from a git URL of the last commit.
// It runs npm, which needs a registry, and so it is a step of CI and not a part of `npm test`.
import { deepStrictEqual, doesNotMatch, match, notStrictEqual, ok, strictEqual } from "node:assert"
import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { lines, makePdf } from "../builtins/pdfs.js"
import { installsInPages } from "../support/installCommands.js"
import { read } from "../support/pages.js"
import { checkEffect4Examples, checkEffect4Subpaths } from "./effect4.js"
import { makeProject, manifest, type Project, subpaths, top } from "./project.js"

const here = (program: string, ...args: Array<string>) => execFileSync(program, args, { encoding: "utf8" }).trim()

const node22 = process.env.NODE22 ?? process.execPath
ok(
  Number.parseInt(here(node22, "-p", "process.versions.node"), 10) >= 22,
  "The newest peers need Node 22 or later. Put it on PATH, or give the path of its binary in NODE22."
)

const packed = here("npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", top).split("\n").at(-1)
const tarball = join(top, packed)
const asTyped = (line: string) => line.replace(`PATH/TO/${packed}`, tarball)
const lineIn = (page: string, start: string) => asTyped(new RegExp(`^${start} .*`, "m").exec(read(page))[0])

/** The subpaths that cannot load without an optional peer. The built-in skills load, and name theirs when called. */
const peerOf: Record<string, RegExp> = {
  "effect-skills/effect-ai": /'@effect\/ai'/,
  "effect-skills/ai-sdk": /'ai'/,
  "effect-skills/langchain": /'@langchain\/core'/,
  "effect-skills/testing": /'vitest'/,
  "effect-skills/mcp": /'@modelcontextprotocol\/server'/,
  "effect-skills/mcp-client": /'@modelcontextprotocol\/client'/,
  "effect-skills/postgres": /'@effect\/sql-pg'/
}

const checkExample = (project: Project, runtime = "node") =>
  match(project.run(`${runtime} first.js`), /incident-review/)

const checkCommandLine = (project: Project, from = "effect-skills") => {
  match(project.run("npx --no effect-skills find postmortem --root skills"), /^incident-review/)
  for (const command of ["serve", "publish"])
    match(project.run(`node_modules/.bin/effect-skills ${command} --help`), /^Usage/)
  const notices = read(join(project.folder, "node_modules", from, "dist/bin/LICENSES.txt"))
  for (const name of ["effect", "js-yaml", "pg", "@modelcontextprotocol/server"])
    ok(notices.includes(`\n${name} `), `no licence for ${name}`)
}

const checkWithoutPeers = (project: Project) => {
  checkExample(project)
  checkCommandLine(project)
  for (const subpath of subpaths) match(project.importing(subpath), peerOf[subpath] ?? /^$/)
}

const checkGitProvider = (project: Project) => {
  project.run("cd skills && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a")
  project.write(
    "git.js",
    `import { layerNode } from "effect-skills/git"
    import { createSkills } from "effect-skills/promise"
    const skills = await createSkills({ providers: [layerNode({ git: "./skills", cache: { folder: "cache" } })] })
    console.log(await skills.list())`
  )
  match(project.run("node git.js"), /incident-review/)
}

const checkTypes = (project: Project) => {
  project.run(`npm install @types/node@${manifest.devDependencies["@types/node"]}`)
  project.write("first.ts", read(join(project.folder, "first.js")))
  const imports = subpaths.map((subpath, index) => `export * as subpath${index} from "${subpath}"`)
  // A type that failed to resolve would be `any`, and this line would compile.
  const probe = 'import { Rank } from "effect-skills"\n// @ts-expect-error\nexport const rank: string = Rank.project'
  project.write("all.ts", [...imports, probe].join("\n"))
  const tsc = `"${resolve("node_modules/.bin/tsc")}" --noEmit --strict --skipLibCheck --target es2022 first.ts all.ts`
  project.run(`${tsc} --module nodenext`)
  project.run(`${tsc} --module esnext --moduleResolution bundler`)
}

const callBuiltins = (project: Project, node = "node", from = "effect-skills"): Record<string, string> => {
  project.write("builtins.mjs", read("test/install/builtins.mjs").replaceAll('"effect-skills/', `"${from}/`))
  fs.writeFileSync(join(project.folder, "text.pdf"), makePdf([lines("Text")]))
  return JSON.parse(project.run(`"${node}" builtins.mjs`))
}

const checkBuiltins = (project: Project, from?: string) => {
  const { pdf, browser, sqlite } = callBuiltins(project, "node", from)
  match(pdf, /"text":"Text"/)
  match(browser, /"content":"# Page"/)
  match(sqlite, /\[\[42\]\]/)
}

const checkConformanceSuite = (project: Project) => {
  project.write(
    "memory.test.js",
    `import { MemoryProvider } from "effect-skills"
    import { testProvider } from "effect-skills/testing"
    testProvider("memory", (skills) => MemoryProvider.layer(skills), { rendersSkillFile: true })`
  )
  match(project.run("NO_COLOR=1 npx --no vitest run"), /Tests +\d+ passed/)
}

const checkLoading = (project: Project, except: Array<string> = []) => {
  const loaded = subpaths.filter((subpath) => ![...except, "testing"].includes(subpath.slice("effect-skills/".length)))
  deepStrictEqual(loaded.map((subpath) => project.importing(subpath)).filter(Boolean), [])
}

const optionalPeers = Object.keys(manifest.peerDependenciesMeta)

const scenarios: Record<string, () => void | Promise<void>> = {
  "the tarball passes publint": () => void here(resolve("node_modules/.bin/publint"), "run", tarball, "--strict"),

  "alone, and then with the commands that its errors give": () => {
    const project = makeProject("bare")
    project.run(`npm install ${tarball}`)
    ok(!fs.existsSync(join(project.folder, "node_modules/@effect/platform-node")))
    checkWithoutPeers(project)
    checkGitProvider(project)
    checkTypes(project)
    const commands = () =>
      Object.values(callBuiltins(project)).flatMap((text) => /"(npm install .*)"/.exec(text)?.[1] ?? [])
    const advised = commands()
    strictEqual(advised.length, 4)
    for (const command of advised) project.run(command)
    deepStrictEqual(commands(), [])
    checkBuiltins(project)
  },

  "from a git URL": () => {
    const project = makeProject("git")
    project.run(`npm install git+${pathToFileURL(resolve("."))}#${here("git", "rev-parse", "HEAD")}`)
    checkWithoutPeers(project)
  },

  "with every command in the manual, on Node 22, where npm holds no version back": () => {
    const project = makeProject("manual", node22)
    const commands = new Set(
      installsInPages.filter(({ page }) => !page.startsWith("adr")).map(({ words }) => words.join(" "))
    )
    ok(commands.size > 10)
    for (const words of commands) project.run(asTyped(`npm install ${words}`))
    checkLoading(project)
    checkBuiltins(project)
    checkConformanceSuite(project)
  },

  "beside each optional peer's newest major": () => {
    const project = makeProject("newest", node22)
    // The newest @effect/sql-pg needs Effect 4, so no project on Effect 3 can have it under npm. pnpm's turn has it.
    const newest = optionalPeers.filter((name) => name !== "@effect/sql-pg").map((name) => `${name}@latest`)
    project.run(`npm install effect@3 ${newest.join(" ")}`)
    project.run(`npm install ${tarball}`)
    checkExample(project)
    checkLoading(project, ["postgres"])
    checkBuiltins(project)
    checkConformanceSuite(project)
    if (process.versions.node.startsWith("20."))
      match(callBuiltins(project, process.execPath).pdf, /on Node 22 or later.*npm install unpdf@/)
  },

  "beside old peers, which only their own subpaths refuse": () => {
    const project = makeProject("old")
    const mcp = ["server", "client"].map((side) => `@modelcontextprotocol/${side}@2.0.0`).join(" ")
    project.run(`npm install --save-exact ai@5 @langchain/core@0.3 unpdf@0.12 ${mcp}`)
    project.run(`npm install ${tarball}`)
    checkExample(project)
    match(project.importing("effect-skills/ai-sdk"), /needs ai >=6 <8/)
    match(project.importing("effect-skills/langchain"), /needs @langchain\/core >=1 <2/)
    match(project.importing("effect-skills/mcp"), /needs-.*mcp-server@2/)
    match(project.importing("effect-skills/mcp-client"), /needs-.*mcp-client@2/)
    match(callBuiltins(project).pdf, /"unpdf" is version 0\.12.*needs unpdf >=1/)

    const oldest = mcp.replaceAll("2.0.0", "2.4.0")
    project.run(`npm install --save-exact ai@6.0.1 @langchain/core@1.0.1 ${oldest}`)
    for (const name of ["ai-sdk", "langchain", "mcp", "mcp-client"])
      strictEqual(project.importing(`effect-skills/${name}`), "")
  },

  "with pnpm and Bun": () => {
    makeProject("tools").run("npm install pnpm@12 bun@1")
    const pnpm = makeProject("pnpm", node22)
    pnpm.run(lineIn("docs/installing.md", "pnpm add"))
    checkWithoutPeers(pnpm)
    // pnpm gives a package only the peers that it declares.
    pnpm.run("pnpm add ai@latest unpdf@latest @effect/sql@latest @effect/sql-pg@latest @effect/vitest@latest")
    checkExample(pnpm)
    strictEqual(pnpm.importing("effect-skills/ai-sdk"), "")
    match(pnpm.importing("effect-skills/postgres"), /needs-.*sql-pg@0\.53/)
    const { pdf, postgres } = callBuiltins(pnpm)
    match(pdf, /"text":"Text"/)
    match(postgres, /npm install @effect\/sql@0\.52 @effect\/sql-pg@0\.53/)

    const bun = makeProject("bun")
    bun.run(lineIn("docs/installing.md", "bun add"))
    checkExample(bun, "bun")
  },

  "beside Effect 4, where the failure names the cause": () => {
    const npm = makeProject("effect4-npm", node22)
    npm.run("npm install effect@4")
    const { status, output } = npm.attempt(`npm install ${tarball}`)
    notStrictEqual(status, 0)
    match(output, /Found: effect@4.*peer effect@"\^3/s)
    doesNotMatch(output, /@effect\/sql/)

    // Bun resolves imports in parallel, so on a busy machine about one run in fifty names another file first.
    for (const [manager, runtime, tries] of [
      ["pnpm", "node", 1],
      ["bun", "bun", 5]
    ] as const) {
      const project = makeProject(`effect4-${manager}`, node22)
      project.run(`${manager} add --ignore-scripts effect@4 ${tarball}`)
      for (const subpath of subpaths.filter((each) => !(each in peerOf))) {
        const messages = Array.from({ length: tries }, () => project.importing(subpath, runtime))
        ok(!messages.includes(""), `${subpath} loaded beside Effect 4`)
        match(messages.join("\n"), /effect-skills-needs-effect@3-or-use-effect-skills-v4/)
      }
    }
  },

  "effect-skills-v4, beside the newest Effect 4": async () => {
    const packedV4 = here("node", "src/packaging/packV4.mjs", top).split("\n").at(-1)
    const tarballV4 = join(top, packedV4)
    here(resolve("node_modules/.bin/publint"), "run", tarballV4, "--strict")
    doesNotMatch(here("tar", "-tzf", tarball), /effect4/)

    const project = makeProject("v4", node22)
    const [line] = /^npm install PATH\/TO\/effect-skills-v4.*/m.exec(read("docs/effect-4.md"))
    // The other installs may take a version from npm's cache.
    project.run(`${line.replace(`PATH/TO/${packedV4}`, tarballV4)} --no-prefer-offline --prefer-online`)
    project.run("npm install @types/node@22")
    checkEffect4Examples(project)
    checkCommandLine(project, "effect-skills-v4")

    const advised = Object.values(callBuiltins(project, "node", "effect-skills-v4")).flatMap(
      (text) => /"npm install (.*)"/.exec(text)?.[1] ?? []
    )
    // The PostgreSQL client is inside this package.
    strictEqual(advised.length, 3)
    project.run(`npm install ${advised.join(" ")} ai@latest @langchain/core@latest @modelcontextprotocol/client@2.6`)
    checkBuiltins(project, "effect-skills-v4")
    await checkEffect4Subpaths(project)

    const wrong = makeProject("v4-beside-3", node22)
    wrong.run(`npm install --legacy-peer-deps effect@3 ${tarballV4}`)
    for (const subpath of ["", "/promise", "/filesystem"])
      match(wrong.importing(`effect-skills-v4${subpath}`), /needs-effect@4-or-use-effect-skills/)
  }
}

// An argument picks the scenarios whose titles match it.
for (const [title, scenario] of Object.entries(scenarios)) {
  if (!new RegExp(process.argv[2] ?? "").test(title)) continue
  await scenario()
  console.log(`Holds: ${title}.`)
}
