// Lists a source of the built package and waits for its input to end. Then nothing else holds it, and it reads each skill.
// It closes the source only if it is told to.
import { once } from "node:events"
import { createSkills } from "effect-skills/promise"

const sources = {
  http: () => import("effect-skills/http"),
  git: () => import("effect-skills/git"),
  postgres: () => import("effect-skills/postgres"),
  "mcp-client": () => import("effect-skills/mcp-client")
}

const { source, options, closes } = JSON.parse(process.argv[2])
const { layer, layerFetch, layerNode, openDatabase } = await sources[source]()
const database = await openDatabase?.(options)
const skills = await createSkills({ providers: [database?.provider() ?? (layerFetch ?? layerNode ?? layer)(options)] })
const listed = await skills.list()
console.log("listed")
await once(process.stdin.resume(), "end")

const read = await Promise.all(listed.map(({ name }) => skills.get(name)))
// No timeout of the service's runs beside this call.
if (listed.length > 0) await database?.history()
if (closes) await skills.close().then(database?.close)
console.log(JSON.stringify(read.map(({ body }) => body)))
