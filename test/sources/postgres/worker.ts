// A writer, a reader or a taker of approvals in a process of its own. It speaks to its test by messages.
import { once } from "node:events"
import * as Effect from "effect/Effect"
import { createSkills } from "../../../src/adapters/promise/index.js"
import { MemoryProvider, SkillService } from "../../../src/index.js"
import { openDatabase, publish, SkillDatabase } from "../../../src/sources/postgres/index.js"

/** Every skill's description, body and file say `word`. It waits at the first step of `pauseIn` until it is told to go on. */
const publishAll = ({ url, namespace, word, count, pauseIn }) => {
  const skills = Array.from({ length: count }, (_, index) => ({
    name: index === 0 ? `only-${word}` : `skill-${index}`,
    description: word,
    body: word,
    resources: { "word.txt": word }
  }))
  let hasPaused = false
  const onProgress = (_done, _total, phase) =>
    Effect.promise(async () => {
      if (phase !== pauseIn || hasPaused) return
      hasPaused = true
      process.send("paused")
      await once(process, "message")
    })
  return publish({ namespace, onProgress }).pipe(
    Effect.map(({ release }) => release),
    Effect.provide([SkillService.layer({ providers: [MemoryProvider.layer(skills)] }), SkillDatabase.layer({ url })]),
    Effect.runPromise
  )
}

const readers = new Map()

/** What a reader of the namespace sees now. It is kept open between questions. */
const look = async ({ url, namespace, deep }) => {
  if (!readers.has(url)) readers.set(url, await openDatabase({ url, poll: 100 }))
  const key = `${url} ${namespace}`
  if (!readers.has(key)) readers.set(key, await createSkills({ providers: [readers.get(url).provider({ namespace })] }))
  const reader = readers.get(key)
  const { skills, complete } = await reader.snapshot()
  const words = new Set(
    skills.flatMap(({ name, description }) => [description, /^only-(.*)/.exec(name)?.[1] ?? description])
  )
  for (const { name } of deep ? skills : []) {
    words.add((await reader.get(name)).body)
    words.add(Buffer.from(await reader.readResource(name, "word.txt")).toString())
  }
  return { count: skills.length, words: [...words], complete }
}

const withDatabase = async (url, use) => {
  const database = await openDatabase({ url, poll: false })
  return use(database).finally(database.close)
}

/** Puts all of these skills at once, each through a pool of its own. */
const putAll = ({ url, names, word }) =>
  Promise.all(
    names.map(async (name) => {
      const files = { "SKILL.md": `---\nname: ${name}\ndescription: ${word}\n---\n${word}`, "word.txt": word }
      return (await withDatabase(url, (database) => database.put(files))).release
    })
  )

const takeAll = ({ url, keys }) =>
  withDatabase(url, (database) => Promise.all(keys.map((key) => database.approvalStore().take(key))))

const tasks = { publish: publishAll, put: putAll, take: takeAll, look }

process.on("message", async ({ task, ...input }) => {
  if (task) process.send(await tasks[task](input))
})
process.on("disconnect", () => process.exit())
