// A tool meets a 401, and its call waits until a person has given the host a credential. The model never sees the
// credential, and never chooses where the person signs in. Run with: npx tsx examples/credential-handoff.ts
import { once } from "node:events"
import { createServer } from "node:http"
import { ApprovalPending, MemoryProvider } from "effect-skills"
import { createSkills, defineTool, type SkillsClient } from "effect-skills/promise"
import { z } from "zod"

// A stand-in for the shop's API.
const shop = createServer(({ headers }, response) =>
  headers.authorization === "Bearer fresh-token" ? response.end("Order A1 has shipped.") : response.writeHead(401).end()
)
await once(shop.listen(0, "127.0.0.1"), "listening")
const SHOP = `http://127.0.0.1:${z.object({ port: z.number() }).parse(shop.address()).port}`

/** The host's own setting. It comes from no argument, and from no answer of the API. */
const SIGN_IN = "https://shop.example/sign-in"

/** By caller. Only the handler reads it. */
const vault = new Map<string | undefined, string>([["user-17", "expired-token"]])

const lookUpOrder = defineTool({
  name: "look_up_order",
  description: "Give the state of an order.",
  parameters: z.object({ order: z.string().regex(/^\w+$/) }),
  handler: async ({ order }, { caller, conversation, callId, signal }): Promise<unknown> => {
    const headers = { authorization: `Bearer ${vault.get(caller)}` }
    const response = await fetch(`${SHOP}/orders/${order}`, { headers, signal })
    if (response.status !== 401) return response.text()
    // Without a credential the policy asks, so the same call, made once more, is left waiting.
    vault.delete(caller)
    return skills.callTool("orders", "look_up_order", { order }, { caller, conversation, callId }).catch((failure) => {
      if (failure instanceof ApprovalPending)
        return "The user has been asked to sign in. The answer follows once they have."
      throw failure
    })
  }
})

const orders = {
  name: "orders",
  description: "Answer questions about orders.",
  body: "Use look_up_order.",
  metadata: { include_tools: "look_up_order" }
}

const skills: SkillsClient = await createSkills({
  providers: [MemoryProvider.layer([orders])],
  hostTools: {
    tools: [lookUpOrder],
    policy: { look_up_order: (_, { caller }) => (vault.has(caller) ? "SAFE" : "REQUIRES_HITL") }
  },
  approve: () => "pending"
})

const conversation = await skills.conversation({ caller: "user-17", preload: ["orders"] })
console.log("model is told:", (await conversation.call("look_up_order", { order: "A1" })).content)

for (const { id, caller } of await skills.pendingApprovals({ caller: "user-17" })) {
  console.log(`person is shown: sign in at ${SIGN_IN}`)
  // What the host's sign-in callback does, once it has checked who is there.
  vault.set(caller, "fresh-token")
  await skills.grantApproval(id)
  console.log("model is told:", await skills.runApproved(id))
}

await skills.close()
shop.close()
