import { Effect, Queue, Stream } from "effect"
import * as Promises from "../../src/adapters/promise/index.js"
import { filesProvider } from "../../src/index.js"
import { type FixtureSkill, testProvider } from "../../src/testing/index.js"

const filesOf = (skills: ReadonlyArray<FixtureSkill>) =>
  new Map(skills.flatMap(({ name, files }) => Object.entries(files).map(([path, file]) => [`${name}/${path}`, file])))

for (const lists of [true, false]) {
  for (const follows of lists ? ["nothing", "changes", "poll"] : ["nothing", "changes"]) {
    testProvider(`filesProvider ${lists ? "with" : "without"} list, following ${follows}`, (skills) =>
      Effect.map(Queue.sliding<void>(1), (events) => {
        let files = filesOf(skills)
        const entries = () => Array.from(files, ([path, file]) => ({ path, size: file.content.length, ...file }))
        return {
          layer: filesProvider({
            read: (path) => Effect.sync(() => files.get(path)?.content),
            ...(lists ? { list: Effect.sync(entries) } : { names: skills.map(({ name }) => name) }),
            changes: follows === "changes" ? Stream.fromQueue(events) : undefined,
            poll: follows === "poll" && 20
          }),
          replace: (next) =>
            Effect.suspend(() => {
              files = filesOf(next)
              return events.offer()
            })
        }
      })
    )
  }

  testProvider(`filesProvider with Promises, ${lists ? "with" : "without"} list`, (skills) => {
    let files = filesOf(skills)
    const events = new EventTarget()
    const layer = Promises.filesProvider({
      read: async (path) => files.get(path)?.content ?? null,
      ...(lists ? { list: async () => files.keys() } : { names: skills.map(({ name }) => name) }),
      changes: (notify, { signal }) => events.addEventListener("change", notify, { signal })
    })
    const replace = (next: ReadonlyArray<FixtureSkill>) =>
      Effect.sync(() => {
        files = filesOf(next)
        events.dispatchEvent(new Event("change"))
      })
    return Effect.succeed({ layer, replace })
  })
}
