// One process of a service with several tenants, on the built package, with a folder as the store.
import { readFile, rename, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { MemoryProvider, SecureSkill } from "effect-skills"
import { createSkills, defineTool } from "effect-skills/promise"
import { z } from "zod"

const [folder, step] = process.argv.slice(2)
const save = defineTool({ name: "save", description: "Save.", parameters: z.object({}), handler: () => true })
const providersOf = (fields) => {
  const skill = { name: "notes", description: "Notes.", body: "Keep notes.", category: "raw", tools: [save], ...fields }
  return [{ name: "own", layer: MemoryProvider.layer([SecureSkill.make(skill, { save: "REQUIRES_HITL" })]) }]
}
const parent = await createSkills({
  providers: providersOf(),
  approve: () => "pending",
  approvalStore: {
    put: (key, value) => writeFile(join(folder, key), value),
    take: (key) => {
      const mine = join(folder, `taken-${crypto.randomUUID()}`)
      return rename(join(folder, key), mine).then(
        () => readFile(mine, "utf8"),
        () => undefined
      )
    }
  }
})
const child = (name, fields) => parent.child({ name, providers: providersOf(fields) })
const call = async (skills) => (await skills).callTool("notes", "save", {})
const runs = (skills) => call(skills).catch(() => false)

if (step === "grant") {
  for (const name of ["acme", undefined, undefined])
    await call(child(name)).catch(({ request }) => parent.grantApproval(request.id))
  console.log("{}")
} else {
  const results = {
    "other name": await runs(child("globex")),
    "other content": await runs(child(undefined, { body: "Other." })),
    "other source": await runs(child(undefined, { source: "elsewhere" })),
    parent: await runs(parent),
    "same name": await runs(child("acme")),
    "same skill": await runs(child()),
    "same skill again": await runs(child()),
    "same skill once too often": await runs(child())
  }
  console.log(JSON.stringify(results))
}
await parent.close()
