import { createServer } from "node:http"
import { Effect, Layer, Schema } from "effect"
import { afterAll, beforeAll, expect, it } from "vitest"
import { createSkills } from "../../../src/adapters/promise/index.js"
import * as Browser from "../../../src/builtins/agent-browser/index.js"
import * as Execution from "../../../src/builtins/execution-debugging/index.js"
import * as Pdf from "../../../src/builtins/pdf-extraction/index.js"
import * as RawDatabase from "../../../src/builtins/raw-database/index.js"
import * as Weather from "../../../src/builtins/weather/index.js"
import { MemoryProvider, SecureSkill, SkillTool } from "../../../src/index.js"
import { skill } from "../../agent/support.js"
import { lines, makePdf } from "../../builtins/pdfs.js"
import type { Call } from "../contract.js"
import { clients, SYSTEM } from "./clients.js"
import { providerServer } from "./server.js"

/** A PNG's header, and enough bytes that they would show if they went as text. */
const png = (width: number, height: number) => {
  const bytes = Buffer.alloc(30_000, 7)
  bytes.write("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1")
  bytes.writeUInt32BE(width, 16)
  bytes.writeUInt32BE(height, 20)
  return bytes
}
const gif = Buffer.concat([Buffer.from("GIF89a\x10\0\x10\0", "latin1"), Buffer.alloc(30_000, 7)])

const Folder = Schema.Struct({ name: Schema.String, inside: Schema.Array(Schema.suspend(() => Folder)) }).annotations({
  identifier: "Folder"
})

/** A host's skill, with a name and parameters that providers refuse as they stand. */
const vault = skill("1password", {
  category: "standard",
  resources: { "small.png": png(640, 480), "tall.png": png(1440, 9000), "a.gif": gif },
  tools: [
    SkillTool.make({
      name: "put",
      description: "Store an item.",
      parameters: Schema.Struct({
        version: Schema.Int.pipe(Schema.positive()),
        labels: Schema.Record({ key: Schema.String, value: Schema.String }),
        folder: Folder,
        level: Schema.optional(Schema.Literal(1, 2))
      }),
      result: Schema.Unknown,
      handler: Effect.succeed
    })
  ]
})

const site = createServer(({ url }, response) =>
  url === "/page"
    ? response.writeHead(200, { "content-type": "text/plain" }).end("High tide at six.")
    : response.end(JSON.stringify({ current: { time: "12:00", temperature_2m: 21.5 }, current_units: {} }))
)
let [skills, address] = [undefined, ""]

beforeAll(async () => {
  await new Promise((resolve, reject) => site.once("error", reject).listen(0, "127.0.0.1", resolve))
  address = `127.0.0.1:${site.address().port}`
  const run = ({ params }) => Effect.succeed({ columns: ["total"], rows: [params], truncated: false })
  skills = await createSkills({
    providers: [
      MemoryProvider.layer([vault]),
      Weather.layer({ forecastUrl: `http://${address}`, geocodingUrl: `http://${address}` }),
      Pdf.layer(),
      Browser.layer({ allow: [address] }),
      Execution.layerUnsafe({ policy: { run_command: "SAFE", run_skill_script: "SAFE", read_log_file: "SAFE" } }),
      MemoryProvider.layer(
        [SecureSkill.make(RawDatabase.skill, { describe_schema: "SAFE", query: "SAFE", execute: "SAFE" })],
        {
          name: "database"
        }
      ).pipe(Layer.provide(Layer.succeed(RawDatabase.Database, { dialect: "sqlite", run })))
    ]
  })
})

afterAll(async () => {
  site.close()
  await skills.close()
})

const load = (name: string): [Call, string] => [["load_skill", { name }], `<skill_content name="${name}"`]
const read = (path: string, told = "<skill_file"): [Call, string] => [
  ["read_skill_resource", { name: "1password", path }],
  told
]

const base64 = Buffer.from(makePdf([lines("Spring tides")])).toString("base64")
const stored = { version: 2, labels: { a: "b" }, folder: { name: "top", inside: [{ name: "sub", inside: [] }] } }

/** Each call, and what its result must say. Reading a PDF takes a process, so a streaming run sends none. */
const steps = (streams: boolean): Array<[Call, string]> => [
  [["find_skills", { query: "forecast" }], "- weather (standard)"],
  ...["weather", "pdf-extraction", "agent-browser", "raw-database", "execution-debugging", "1password"].map(load),
  [["weather__get_current", { place: "", latitude: 48.4, longitude: -4.5 }], "21.5"],
  streams
    ? [["pdf-extraction__extract_text", { base64: "AAAA" }], "not a PDF"]
    : [["pdf-extraction__extract_text", { base64, path: "", pages: "" }], "Spring tides"],
  [["agent-browser__read_page", { url: `http://${address}/page` }], "High tide at six."],
  [["raw-database__query", { sql: "SELECT ?, ?", params: [null, ""] }], '"rows":[[null,""]]'],
  [["execution-debugging__run_command", { command: "echo $((6 * 7))" }], "42"],
  [
    [
      "_1password__put",
      { ...stored, labels: '{"a":"b"}', folder: { name: "top", inside: ['{"name":"sub","inside":[]}'] } }
    ],
    JSON.stringify(stored)
  ],
  read("small.png"),
  read("a.gif"),
  read("tall.png", "too large to show")
]

it.each(clients)("%s accepts every request of a run with all the built-in skills", async (name, run, images) => {
  const script = steps(name.includes("streaming"))
  const { url, sent } = await providerServer(script.map(([call]) => call))
  expect(await run(skills, url)).toBe("Done.")

  const last = sent.at(-1)
  // The packages of @effect/ai send every result as JSON, a text too.
  const results = name.startsWith("@effect/ai") ? last.results.map((text) => JSON.parse(text)) : last.results
  expect(results).toEqual(script.map(([, told]) => expect.stringContaining(told)))
  expect(JSON.stringify(last.tools)).not.toMatch(/\$ref|\$defs/)
  expect(last.images.map(({ type }) => type)).toEqual(images)
  expect(last.results.filter((text) => text.includes("The image is attached."))).toHaveLength(images.length)
  expect(last.results.join().length).toBeLessThan(30_000)
  for (const { system } of sent) {
    expect(system).toEqual(sent[0].system)
    expect(system).toMatchObject([{ text: expect.stringMatching(`^${SYSTEM}\n\n`) }])
    expect(system[0].text.split("<available_skills>")).toHaveLength(2)
    expect(system[0].isCached).toBe(name.includes("Anthropic") || undefined)
  }
})

it.each([
  ["responses", { input: [], tools: [{ name: "a", parameters: { type: "object", properties: { b: {} } } }] }],
  ["chat/completions", { messages: [{ role: "system" }, { role: "system" }] }],
  ["chat/completions", { messages: [{ role: "tool", content: [{ type: "image_url" }] }] }],
  ["m:generateContent", { contents: [], tools: [{ functionDeclarations: [{ name: "1a" }] }] }],
  [
    "m:generateContent",
    { contents: [], tools: [{ functionDeclarations: [{ name: "a", parameters: { $defs: {} } }] }] }
  ],
  [
    "messages",
    {
      messages: [
        {
          content: [
            {
              type: "tool_result",
              content: [{ source: { media_type: "image/png", data: png(1, 8001).toString("base64") } }]
            }
          ]
        }
      ]
    }
  ]
])("has a server that refuses a bad request to %s", async (path, body) => {
  const { url } = await providerServer([])
  const response = await fetch(`${url}/${path}`, { method: "POST", body: JSON.stringify(body) })
  expect([response.status, (await response.json()).error.message]).toEqual([
    400,
    expect.stringMatching(/must|only|Unknown|exceeds/)
  ])
})
