import { expect, it } from "vitest"
import { z } from "zod"
import { createSkills, defineTool } from "../../../src/adapters/promise/index.js"
import { type AuditEvent, SecureSkill } from "../../../src/index.js"

const notes = (handler: Parameters<typeof defineTool<"erase", { id: number }>>[0]["handler"]) =>
  SecureSkill.make(
    {
      name: "notes",
      description: "Keep notes.",
      body: "Erase with care.",
      category: "raw",
      tools: [
        defineTool({
          name: "erase",
          description: "Erase a note.",
          parameters: z.object({ id: z.number().describe("Its number") }),
          handler
        })
      ]
    },
    { erase: ({ id }) => (id === 0 ? "SAFE" : "REQUIRES_HITL") }
  )

it("serves a Standard Schema tool through the same gate, with each tenant's approver", async () => {
  const events: Array<AuditEvent> = []
  await using skills = await createSkills({ roots: [], audit: (event) => events.push(event) })
  await skills.register(
    notes(async ({ id }, { files, caller }) => ({ id, caller, body: (await files.get("notes")).body }))
  )
  const tenant = await skills.child({ approve: async () => true })
  expect((await skills.get("notes")).tools[0]?.parameters).toMatchObject({
    properties: { id: { description: "Its number" } }
  })
  await expect(skills.callTool("notes", "erase", { id: "x" })).rejects.toMatchObject({
    _tag: "InvalidToolInput",
    reason: expect.stringMatching(/^id: /)
  })
  await expect(skills.callTool("notes", "erase", { id: 1 })).rejects.toMatchObject({ _tag: "ApprovalDenied" })
  expect(await tenant.callTool("notes", "erase", { id: 1 }, { caller: "t" })).toEqual({
    id: 1,
    caller: "t",
    body: "Erase with care."
  })
  expect(events.map(({ decision }) => decision)).toEqual(["blocked", "denied", "approved"])
})

it("aborts a handler when its call is cancelled", async () => {
  const controller = new AbortController()
  let seen: AbortSignal | undefined
  await using skills = await createSkills({ roots: [] })
  await skills.register(
    notes((_, { signal }) => {
      seen = signal
      return new Promise(() => setImmediate(() => controller.abort(new Error("stop"))))
    })
  )
  await expect(skills.callTool("notes", "erase", { id: 0 }, { signal: controller.signal })).rejects.toThrow("stop")
  expect(seen?.aborted).toBe(true)
})
