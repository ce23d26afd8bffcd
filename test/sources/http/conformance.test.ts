import { Effect } from "effect"
import { type FixtureSkill, testProvider } from "../../../src/testing/index.js"
import { tarGzOf, zipOf } from "../../archive/archives.js"
import { tempTree } from "../../support/files.js"
import { clients, layerAt, serve, wellKnown } from "./site.js"

type Skills = ReadonlyArray<FixtureSkill>

const packed = (archiveOf: typeof tarGzOf) => async (skills: Skills) => {
  const downloads = {}
  for (const { name, files } of skills) {
    const items = Object.entries(files).map(([path, file]) => [path, file.content, file.executable ? 0o755 : 0o644])
    downloads[name] = items.length === 1 ? Buffer.from(items[0][1]).toString() : await archiveOf(items)
  }
  return wellKnown(downloads, Object.fromEntries(skills.map(({ name, description }) => [name, { description }])))
}

const filesBelow = (base: string, skills: Skills) =>
  Object.fromEntries(
    skills.flatMap(({ name, files }) =>
      Object.entries(files).map(([path, { content }]) => [`${base}/${name}/${path}`, content])
    )
  )

const version01 = async (skills: Skills) => ({
  ...filesBelow("/.well-known/skills", skills),
  "/.well-known/skills/index.json": JSON.stringify({
    skills: skills.map(({ name, description, files }) => ({ name, description, files: Object.keys(files) }))
  })
})

const manifestOf = ({ resources }: FixtureSkill) => {
  const manifest = {}
  for (const [folder, ...rest] of Object.keys(resources).map((path) => path.split("/")))
    manifest[folder] = [...(manifest[folder] ?? []), rest.join("/")]
  return JSON.stringify(manifest)
}

const plain = (has: { skills: boolean; resources: boolean }) => async (skills: Skills) => ({
  ...filesBelow("", skills),
  ...(has.skills && { "/index.json": JSON.stringify({ skills: skills.map(({ name }) => name) }) }),
  ...(has.resources && Object.fromEntries(skills.map((skill) => [`/${skill.name}/index.json`, manifestOf(skill)])))
})

const inFolder = (path: string) => path.includes("/")

// The plain layout gives every combination of capabilities. The others need only one way of being read each.
const deployments = [
  { title: "0.2 with tar.gz", routesOf: packed(tarGzOf), polls: [false] },
  // fflate cannot write a file named __proto__.
  { title: "0.2 with zip", routesOf: packed(zipOf), canHold: inFolder, polls: [true] },
  { title: "0.1", routesOf: version01, polls: [true] },
  { title: "plain, probed", routesOf: plain({ skills: true, resources: false }), canHold: inFolder, polls: [false] },
  ...[true, false].flatMap((skills) =>
    [true, false].map((resources) => ({
      title: `plain, skills ${skills}, resources ${resources}`,
      routesOf: plain({ skills, resources }),
      manifests: { skills, resources },
      canHold: inFolder
    }))
  )
]

const [[, fetchClient], [, nodeClient]] = clients

for (const { title, routesOf, manifests, canHold, polls = [true, false] } of deployments) {
  for (const isPolling of polls) {
    const deploy = Effect.fnUntraced(function* (skills: Skills) {
      const site = yield* serve({}, { "cache-control": "max-age=3600" })
      const replace = (next: Skills) =>
        Effect.promise(async () => Object.assign(site, { routes: await routesOf(next) }))
      yield* replace(skills)
      const options = { manifests, names: manifests?.skills === false ? skills.map(({ name }) => name) : undefined }
      const layer = isPolling
        ? layerAt(site.url, { ...options, poll: 50 }, fetchClient)
        : layerAt(site.url, { ...options, cache: { folder: tempTree() } }, nodeClient)
      return { layer, replace }
    })
    testProvider(`${title}, ${isPolling ? "polling with fetch" : "cached with the Node client"}`, deploy, { canHold })
  }
}
