// One step of a pending approval, in a process of its own, with a folder as the store.
import { readFile, rename, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { createSkills } from "../../src/adapters/promise/index.js"
import { type ApprovalPending, MemoryProvider, SecureSkill } from "../../src/index.js"
import { bank, bankPolicy } from "../support/guarded.js"

const [folder, step, id] = process.argv.slice(2)
const { skill, calls } = bank()
const skills = await createSkills({
  providers: [MemoryProvider.layer([SecureSkill.make(skill, bankPolicy)])],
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

if (step === "grant") await skills.grantApproval(id)
const pay = () =>
  skills
    .callTool("bank", "pay", { amount: 5 }, { caller: "tenant-1" })
    .catch((failure: ApprovalPending) => failure.request)
const results = step === "grant" ? [] : await Promise.all([pay(), pay(), pay()])
console.log(JSON.stringify({ results, ran: calls.length }))
await skills.close()
