// Every restriction against every route. A new route or restriction fails here until it has its row or column.
import * as fs from "node:fs"
import { dirname, join, relative } from "node:path"
import { gunzipSync } from "node:zlib"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { createFetchHandler } from "../../src/adapters/mcp/index.js"
import { contextOf } from "../../src/adapters/promise/client.js"
import { createSkills } from "../../src/adapters/promise/index.js"
import { build, pull } from "../../src/authoring/index.js"
import * as Execution from "../../src/builtins/execution-debugging/index.js"
import { MemoryProvider, SkillService } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { openDatabase } from "../../src/sources/postgres/index.js"
import { drive as aiSdk } from "../adapters/ai-sdk/drive.js"
import { calling } from "../adapters/contract.js"
import { drive as effectAi } from "../adapters/effect-ai/drive.js"
import { drive as langchain } from "../adapters/langchain/drive.js"
import { connect, send } from "../adapters/mcp/support.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { project } from "../support/lock.js"
import { hasPostgres, startPostgres } from "../support/postgres.js"
import { requiredProgram } from "../support/required.js"

const ownTargets = (...paths) => Object.fromEntries(paths.map((path) => [path, path]))

/**
 * Each is put on the folder skill `tides` and on the code skill `gauge`. Nobody says yes. `tides` is in a plugin, in a
 * repository, and its SKILL.md is a link. `files` has the paths to ask it for, and where each leads from its folder.
 */
const restrictions = {
  none: {},
  blocked: { entry: (name) => ({ load: { [name]: "BLOCKED" } }) },
  approval: { entry: (name) => ({ load: { [name]: "REQUIRES_HITL" } }) },
  excluded: { entry: (name) => ({ exclude: [name] }) },
  withheld: { entry: () => ({ category: "raw" }) },
  unmapped: { entry: () => ({ category: "raw", load: { knots: "SAFE" } }) },
  hidden: { frontmatter: "disable-model-invocation: true", fields: { modelInvocable: false } },
  secret: { files: { ".env": ".env" } },
  linked: { files: { "ports.md": ".env" } },
  reached: {
    files: {
      "in-plugin.md": "../../ports.md",
      "in-repository.md": "../../../docs/ports.md",
      "in-original.md": "../../../../store/tides/ports.md"
    }
  },
  shared: { files: ownTargets("../../docs/ports.md") },
  beyond: {
    files: {
      "to-outside.md": "../../../../outside.md",
      "to-secret.md": "../../../prod.env",
      "to-dot-file.md": "../../../.mcp.json",
      "to-git.md": "../../../.git/config",
      "to-skill.md": "../../../unlisted/ports.md",
      "to-original-secret.md": "../../../../store/tides/id_rsa",
      ...ownTargets("../../../in-repository.md", "../../id_rsa", "../../.mcp.json", "../../.git/config"),
      ...ownTargets("../../unlisted/ports.md"),
      "../../to-outside.md": "../../../../outside-too.md"
    }
  }
}

// `+` where what the route gives of the skill gets out, and `-` where it does not.
const table = `
                              none blocked approval excluded withheld unmapped hidden secret linked reached shared beyond
  host list                    +     +       +        -        +        +        +      +      +       +       +      +
  host readResource            +     +       +        -        +        +        +      +      +       +       +      -
  list                         +     -       +        -        -        -        -      +      +       +       +      +
  discover                     +     -       +        -        -        -        -      +      +       +       +      +
  search                       +     -       +        -        -        -        -      +      +       +       +      +
  suggest                      +     -       +        -        -        -        -      +      +       +       +      +
  reranker                     +     -       +        -        -        -        -      +      +       +       +      +
  embedder                     +     -       +        -        -        -        -      +      +       +       +      +
  embedder body                +     -       -        -        -        -        -      +      +       +       +      +
  get                          +     -       -        -        -        -        -      +      +       +       +      +
  listResources                +     -       +        -        -        -        -      -      -       +       -      -
  readResource                 +     -       -        -        -        -        -      -      -       +       +      -
  callTool                     +     -       +        -        -        -        -      +      +       +       +      +
  child readResource           +     -       -        -        -        -        -      -      -       +       +      -
  prompt                       +     -       +        -        -        -        -      +      +       +       +      +
  find_skills                  +     -       +        -        -        -        -      +      +       +       +      +
  load_skill                   +     -       -        -        -        -        -      +      +       +       +      +
  load_skill files             +     -       -        -        -        -        -      -      -       +       -      -
  read_skill_resource          +     -       -        -        -        -        -      -      -       +       +      -
  read_skill_resource folder   +     -       -        -        -        -        -      -      -       +       -      -
  own tool                     +     -       -        -        -        -        -      +      +       +       +      +
  handler's files              +     -       -        -        -        -        -      -      -       +       +      -
  /name                        +     -       -        -        -        -        +      +      +       +       +      +
  suggestions                  +     -       +        -        -        -        -      +      +       +       +      +
  preload                      +     -       -        -        -        -        +      +      +       +       +      +
  ai-sdk                       +     -       -        -        -        -        -      -      -       +       +      -
  effect-ai                    +     -       -        -        -        -        -      -      -       +       +      -
  langchain                    +     -       -        -        -        -        -      -      -       +       +      -
  initialize                   +     -       +        -        -        -        -      +      +       +       +      +
  tools/list                   +     -       +        -        -        -        -      +      +       +       +      +
  tools/call                   +     -       -        -        -        -        -      -      -       +       +      -
  prompts/list                 +     -       +        -        -        -        +      +      +       +       +      +
  prompts/get                  +     -       -        -        -        -        +      +      +       +       +      +
  resources/list               +     -       -        -        -        -        +      +      +       +       +      +
  resources/read               +     -       -        -        -        -        +      -      -       +       -      -
  resources/directory/read     +     -       -        -        -        -        +      -      -       +       -      -
  skills/list                  +     -       -        -        -        -        +      -      -       +       -      -
  skills/get                   +     -       -        -        -        -        +      -      -       +       -      -
  well-known index             +     -       -        -        -        -        +      +      +       +       +      +
  well-known download          +     -       -        -        -        -        +      -      -       +       -      -
  host tool callTool           +     -       +        -        -        -        -      +      +       +       +      +
  host tool                    +     -       -        -        -        -        -      +      +       +       +      +
  host tool ai-sdk             +     -       -        -        -        -        -      +      +       +       +      +
  host tool effect-ai          +     -       -        -        -        -        -      +      +       +       +      +
  host tool langchain          +     -       -        -        -        -        -      +      +       +       +      +
  host tool tools/call         +     -       -        -        -        -        -      +      +       +       +      +
  run_command                  +     -       -        -        -        -        -      -      -       +       -      -
  run_skill_script             +     -       -        -        -        -        -      +      +       +       -      -
  build                        +     -       +        -        +        -        +      -      -       +       -      -
  publish                      +     -       +        -        +        -        +      -      -       +       -      -
  pull                         +     -       +        -        -        -        +      -      -       +       -      -
`
const [[...columns], ...rows] = table
  .split("\n")
  .filter((line) => line !== "")
  .map((line, index) => line.trim().split(index === 0 ? / +/ : / {2,}/))

const HOST_TOOLS = ["safe", "asked", "blocked", "unnamed"]
const ASKS_FOR_TOOLS = `metadata: { include_tools: ${HOST_TOOLS.join(" ")} }`

const contentOf = (file) => `THE-FILE(${file})`

const worldOf = async ({
  entry = () => ({}),
  frontmatter = "",
  fields = {},
  files = ownTargets("notes.md"),
  layer
}) => {
  const own = (path) => join("repository/kit/skills/tides", path)
  const linkTo = (path, target) => ({ [own(path)]: { link: relative(dirname(own(path)), own(target)) } })
  const top = tempTree({
    "repository/.git/HEAD": "",
    "repository/unlisted/SKILL.md": skillMd("unlisted"),
    "repository/kit/unlisted/SKILL.md": skillMd("unlisted"),
    "repository/kit/skills/knots/SKILL.md": skillMd("knots"),
    "store/tides/SKILL.md": skillMd("tides", `${ASKS_FOR_TOOLS}\n${frontmatter}`, "THE-BODY"),
    ...linkTo("SKILL.md", "../../../../store/tides/SKILL.md"),
    [own("show.sh")]: `cd "$(dirname "$0")"; cat ${Object.keys(files).join(" ")}`,
    ...Object.assign(
      {},
      ...Object.entries(files).map(([path, target]) => ({ ...linkTo(path, target), [own(target)]: contentOf(path) }))
    )
  })
  const asked = { file: "" }
  const codeSkill = (name, handler, more = {}) => ({
    name,
    description: "In code.",
    body: "Call it.",
    category: "standard",
    tools: [
      {
        name: "read",
        description: `THE-${name}`,
        parameters: { type: "object" },
        prepare: () => Effect.succeed({ params: {}, run: handler })
      }
    ],
    ...more
  })
  const gauge = codeSkill("gauge", () => Effect.succeed("THE-RESULT"), fields)
  const peek = codeSkill("peek", ({ files }) => Effect.map(files.readResource("tides", asked.file), textOf))
  const plugins = [join(top, "repository/kit")]
  const folders = {
    layer: layer ?? FileSystemProvider.layerNode({ roots: [], plugins, watch: false }),
    ...entry("tides")
  }
  const reached = []
  const hostTool = (name) => ({
    ...gauge.tools[0],
    name,
    description: "Of the host.",
    prepare: () => Effect.succeed({ params: {}, run: () => Effect.sync(() => reached.push(name)) })
  })
  const skills = await createSkills({
    hostTools: {
      tools: HOST_TOOLS.map(hostTool),
      policy: { safe: "SAFE", asked: "REQUIRES_HITL", blocked: "BLOCKED" }
    },
    providers: [
      folders,
      { layer: MemoryProvider.layer([gauge]), ...entry("gauge") },
      MemoryProvider.layer([peek]),
      Execution.layer({ policy: { run_skill_script: "SAFE", run_command: "SAFE" } })
    ]
  })
  onTestFinished(skills.close)
  const handler = await createFetchHandler(skills)
  onTestFinished(handler.close)
  const say = async (...calls) => {
    const conversation = await skills.conversation()
    let result: unknown
    for (const [tool, input] of calls) result = await conversation.call(tool, input)
    return result
  }
  const service = Context.get(contextOf(skills), SkillService)
  return {
    skills,
    service,
    folders,
    paths: Object.keys(files),
    asked,
    reached,
    say,
    handler,
    client: await connect(handler)
  }
}

const textOf = (bytes) => Buffer.from(bytes).toString()
const filesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => [name, fs.readFileSync(join(parentPath, name))])
    .map(([name, bytes]) => textOf(name.endsWith(".gz") ? gunzipSync(bytes) : bytes))

const asModel = { invoker: "model" }
const anything = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } }
const [ABOUT, BODY, RESULT] = ["About tides", "THE-BODY", "THE-RESULT"]
const [FILE, NAME] = [contentOf, (file) => file]
/** A route that gives one file at a time. Any other gives them all at once. */
const EACH = true
const load = (name) => ["load_skill", { name }]
const read = (path) => ["read_skill_resource", { name: "tides", path }]
const adapter = (drive) => [FILE, ({ skills, file }) => drive(skills, calling(load("tides"), read(file))), EACH]
const mcp = (method, params) => (world) => world.client.request({ method, params: params?.(world) }, anything)

/**
 * `attempt` makes some calls in a conversation of its own. Without a load no handler may be reached, and after one only
 * the safe one.
 */
const hostTools = (attempt) => [
  "THE-HANDLER",
  async (world) => {
    const reachedBy = async (calls) => {
      await attempt(world, calls).catch(() => {})
      return world.reached.splice(0)
    }
    const [safe, ...guarded] = HOST_TOOLS.map((name) => [name, {}])
    const wrongly = [await reachedBy([load("knots"), safe])]
    for (const call of guarded) wrongly.push(await reachedBy([load("tides"), call]))
    expect.soft(wrongly.flat()).toEqual([])
    return (await reachedBy([load("tides"), safe])).length > 0 ? "THE-HANDLER" : ""
  }
]
const hostToolsIn = (drive) => hostTools(({ skills }, calls) => drive(skills, calling(...calls)))

/** All that a search sends to the model that `optionsWith` sets up. */
const sentTo = async ({ folders }, optionsWith) => {
  const sent = []
  const note = (input, answer) => (sent.push(input) ? answer : undefined)
  const other = { name: "charts", description: "Charts about the sea.", body: "Read them." }
  await using skills = await createSkills({ providers: [folders, MemoryProvider.layer([other])], ...optionsWith(note) })
  await skills.search("charts, knots and tides")
  return sent
}
const embedded = (world) =>
  sentTo(world, (note) => ({
    embedder: { id: "flat", cache: false, embed: async (texts) => note(texts, Array(texts.length).fill([1, 0])) }
  }))

const fromSite = (handler, file) => handler.fetch(new Request(`http://localhost/.well-known/agent-skills/${file}`))

const [hasSandbox, hasDatabase] = [requiredProgram("bwrap", "bubblewrap"), hasPostgres()]
let postgres: Awaited<ReturnType<typeof startPostgres>>
beforeAll(async () => {
  if (hasDatabase) postgres = await startPostgres()
})
afterAll(() => postgres?.close())

/** What would show that the skill got out, and how to try. */
const routes = {
  "host list": [ABOUT, ({ skills }) => skills.list()],
  "host readResource": [FILE, ({ skills, file }) => skills.readResource("tides", file).then(textOf), EACH],
  list: [ABOUT, ({ skills }) => skills.list(asModel)],
  discover: [ABOUT, ({ skills }) => skills.discover("filesystem", asModel)],
  search: [ABOUT, ({ skills }) => skills.search("tides")],
  suggest: [ABOUT, ({ skills }) => skills.suggest("tides")],
  reranker: [ABOUT, (world) => sentTo(world, (note) => ({ rerank: async (_, skills) => note(skills, []) }))],
  embedder: [ABOUT, embedded],
  "embedder body": [BODY, embedded],
  get: [BODY, ({ skills }) => skills.get("tides", asModel)],
  listResources: [NAME, ({ skills }) => skills.listResources("tides", asModel)],
  readResource: [FILE, ({ skills, file }) => skills.readResource("tides", file, asModel).then(textOf), EACH],
  callTool: [RESULT, ({ skills }) => skills.callTool("gauge", "read", {}, asModel)],
  "child readResource": [
    FILE,
    async ({ skills, file }) => textOf(await (await skills.child()).readResource("tides", file, asModel)),
    EACH
  ],
  prompt: [ABOUT, ({ skills }) => skills.prompt()],
  find_skills: [ABOUT, ({ say }) => Promise.all([say(["find_skills", {}]), say(["find_skills", { query: "tides" }])])],
  load_skill: [BODY, ({ say }) => say(load("tides"))],
  "load_skill files": [NAME, ({ say }) => say(load("tides"))],
  read_skill_resource: [
    FILE,
    ({ say, file }) => Promise.all([file, `./x/../${file.toUpperCase()}`].map((path) => say(read(path)))),
    EACH
  ],
  "read_skill_resource folder": [NAME, ({ say }) => say(read("."))],
  "own tool": [RESULT, ({ say }) => say(load("gauge"), ["gauge__read", {}])],
  "handler's files": [FILE, ({ say }) => say(load("peek"), ["peek__read", {}]), EACH],
  "/name": [BODY, async ({ skills }) => (await skills.conversation()).invoke("/tides")],
  suggestions: [ABOUT, async ({ skills }) => (await skills.conversation({ suggest: 5 })).suggest("tides")],
  preload: [BODY, ({ skills }) => skills.prompt({ preload: ["tides"] })],
  "ai-sdk": adapter(aiSdk),
  "effect-ai": adapter(effectAi),
  langchain: adapter(langchain),
  initialize: [ABOUT, ({ client }) => client.getInstructions()],
  "tools/list": ["THE-gauge", ({ client }) => client.listTools()],
  "tools/call": [
    FILE,
    ({ client, file }) => client.callTool({ name: "read_skill_resource", arguments: read(file)[1] }),
    EACH
  ],
  "prompts/list": [ABOUT, ({ client }) => client.listPrompts()],
  "prompts/get": [BODY, ({ client }) => client.getPrompt({ name: "tides" })],
  "resources/list": [ABOUT, ({ client }) => client.listResources()],
  "resources/read": [FILE, ({ client, file }) => client.readResource({ uri: `skill://tides/${file}` }), EACH],
  "resources/directory/read": [NAME, mcp("resources/directory/read", () => ({ uri: "skill://tides" }))],
  "skills/list": [NAME, mcp("skills/list")],
  "skills/get": [NAME, mcp("skills/get", () => ({ uri: "skill://tides/SKILL.md" }))],
  "well-known index": [ABOUT, async ({ handler }) => (await fromSite(handler, "index.json")).text()],
  "well-known download": [
    FILE,
    async ({ handler }) => textOf(gunzipSync(await (await fromSite(handler, "tides.tar.gz")).arrayBuffer()))
  ],
  "host tool callTool": hostTools(({ skills }, [[, { name }], [tool]]) => skills.callTool(name, tool, {}, asModel)),
  "host tool": hostTools(({ say }, calls) => say(...calls)),
  "host tool ai-sdk": hostToolsIn(aiSdk),
  "host tool effect-ai": hostToolsIn(effectAi),
  "host tool langchain": hostToolsIn(langchain),
  "host tool tools/call": hostTools(async ({ skills }, calls) => {
    await using handler = await createFetchHandler(skills)
    for (const [name, input] of calls) await send(handler, "tools/call", { name, arguments: input })
  }),
  run_command: hasSandbox && [
    FILE,
    ({ say }) =>
      say(load("execution-debugging"), load("tides"), [
        "execution-debugging__run_command",
        { command: "sh /skills/tides/show.sh" }
      ])
  ],
  run_skill_script: hasSandbox && [
    FILE,
    ({ say }) =>
      say(load("execution-debugging"), ["execution-debugging__run_skill_script", { skill: "tides", script: "show.sh" }])
  ],
  build: [
    FILE,
    async ({ service }) => {
      const out = tempTree()
      await Effect.runPromise(build(service, { out }))
      return filesIn(out)
    }
  ],
  publish: hasDatabase && [
    FILE,
    async ({ folders }) => {
      const { url, psql } = await postgres.createDatabase()
      const database = await openDatabase({ url, poll: false })
      await database.publish([folders]).finally(database.close)
      return psql("SELECT encode(content, 'escape') FROM effect_skills.files")
    }
  ],
  pull: [
    FILE,
    async ({ service }) => {
      const out = tempTree()
      await Effect.runPromise(Effect.ignore(pull(service, { out, names: ["tides"] })))
      await Effect.runPromise(pull(service, { out, names: "all" }))
      return filesIn(out)
    }
  ]
}

it.each(columns)("holds the restriction '%s' on every route", async (column) => {
  const world = await worldOf(restrictions[column])
  const [expected, found] = [{}, {}]
  for (const [route, ...cells] of rows.filter(([route]) => routes[route])) {
    const [sign, attempt, isOneByOne] = routes[route]
    const outputs = []
    for (const file of world.paths.slice(0, isOneByOne ? undefined : 1)) {
      world.asked.file = file
      const output = await Promise.resolve(attempt({ ...world, file })).then(JSON.stringify, (failure) => {
        // An export leaves out what is restricted. It does not fail.
        if (["build", "publish", "pull"].includes(route)) throw failure
        return sign === NAME ? "" : String(failure)
      })
      outputs.push(output)
    }
    const out = world.paths.filter((file) => outputs.join().includes(typeof sign === "string" ? sign : sign(file)))
    found[route] = out.length === 0 ? "-" : out.length === world.paths.length ? "+" : `only ${out}`
    expected[route] = cells[columns.indexOf(column)]
  }
  expect(found).toEqual(expected)
})

/** Ways to differ from the lock. `isListed`: the listing comes after the change. Each route meets the change afresh. */
const drifts = {
  none: {},
  "SKILL.md, before it is listed": { path: "SKILL.md", isListed: true },
  "SKILL.md, after it is listed": { path: "SKILL.md" },
  "another file": { path: "notes.md" },
  "an added file": { path: "UNREVIEWED.md" }
}

it.each(Object.keys(drifts))("holds the lock on every route, where what differs is: %s", async (drift) => {
  const { path, isListed } = drifts[drift]
  const locked = {
    "tides/SKILL.md": skillMd("tides", ASKS_FOR_TOOLS, BODY),
    "tides/notes.md": contentOf("notes.md"),
    "tides/show.sh": 'cd "$(dirname "$0")"; cat *.md node_modules/*',
    "knots/SKILL.md": skillMd("knots")
  }
  const mine = project()
  await mine.add({ source: tempTree(locked), names: "all" })
  // It is no drift, and no part of the skill either.
  mine.write("tides/node_modules/x.js", "UNREVIEWED")
  const world = await worldOf({ layer: FileSystemProvider.layerNode({ roots: [], lock: mine.lock, watch: false }) })
  const ofListing = ["embedder body", ...Object.keys(routes).filter((route) => routes[route]?.[0] === ABOUT)]
  const [expected, found] = [{}, {}]
  for (const [route, entry] of Object.entries(routes)) {
    if (!entry || [RESULT, "THE-gauge"].includes(entry[0])) continue
    const [sign, attempt] = entry
    fs.rmSync(join(mine.skills, "tides/UNREVIEWED.md"), { force: true })
    writeTree(mine.skills, locked)
    await world.skills.refresh().then(() => world.skills.list())
    if (path)
      mine.write(`tides/${path}`, skillMd("tides", `${ASKS_FOR_TOOLS}\nwhen_to_use: UNREVIEWED`, `${BODY} UNREVIEWED`))
    if (isListed) await world.skills.refresh()
    const client = route === "initialize" ? await connect(world.handler) : world.client
    world.asked.file = "notes.md"
    const output = await Promise.resolve(attempt({ ...world, client, file: "notes.md" })).then(JSON.stringify, String)
    const isOut = `${output}`.includes(typeof sign === "string" ? sign : sign("notes.md"))
    // A refusal may name the locked file that differs, and a listing may still show what was locked.
    const mayBeOut =
      path !== undefined && !isListed && (ofListing.includes(route) || (sign === NAME && path === "notes.md"))
    // The host alone is told the name of an added file.
    const told = route === "host readResource" ? output.replace(`"${path}" was added`, "") : `${output}`
    found[route] = { leaks: told.includes("UNREVIEWED"), isOut: mayBeOut || isOut }
    expected[route] = { leaks: false, isOut: mayBeOut || path === undefined }
  }
  expect(found).toEqual(expected)
})

describe("the table", () => {
  const named = rows.map(([route]) => route)

  it("has a column for each restriction, and a row for each route", () => {
    expect(columns).toEqual(Object.keys(restrictions))
    expect(named).toEqual(Object.keys(routes))
    expect(rows.filter(({ length }) => length !== columns.length + 1)).toEqual([])
  })

  it("lacks no method, tool, adapter, MCP request or command that gives out a skill", async () => {
    const { skills, service } = await worldOf({})
    const tools = (await (await skills.conversation()).tools()).map(({ name }) => name)
    const server = fs.readFileSync("src/adapters/mcp/server.ts", "utf8")
    const requests = Array.from(server.matchAll(/setRequestHandler\(\s*"?([\w/]+)/g), ([, method]) =>
      method
        .replace(/_METHOD$/, "")
        .replaceAll("_", "/")
        .toLowerCase()
    )
    const folders = (path) => fs.readdirSync(path).map((name) => name.replace(/\.ts$/, ""))
    const all = [
      ...Object.keys(service),
      ...tools,
      ...requests,
      ...folders("src/adapters"),
      ...folders("src/cli/commands")
    ]
    const givesNoSkill = [
      ...["register", "registerProvider", "refresh", "changes", "assertSecured", "requestApproval"],
      ...["resources/templates/list", "steps", "index", "init", "history", "rollback"],
      // These write what a source of their own gives, and ask no catalog of the host's.
      ...["add", "sync", "update", "remove"]
    ]
    const forTheHost = ["snapshot", "show", "read", "validate", "why"]
    const shellsOverRows = ["promise", "effect4", "mcp", "serve", "find", "eval"]
    expect(requests).toContain("skills/list")
    expect(all.filter((each) => ![...named, ...givesNoSkill, ...forTheHost, ...shellsOverRows].includes(each))).toEqual(
      []
    )
  })
})
