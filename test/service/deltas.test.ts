// A service that has been patched through any changes must answer as one that is built afresh.
import * as fs from "node:fs"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { expect, it } from "@effect/vitest"
import { Effect, Queue, Schedule, Stream } from "effect"
import { providerLayer, type Skills } from "../../src/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { tempTree, writeTree } from "../support/files.js"
import { type Random, randomOf, seeds } from "../support/random.js"
import { childOf, hold, serviceOf, settle } from "../support/service.js"

const WORDS = ["tide", "kiln", "ledger", "glacier", "violin", "harbour", "saffron", "compass"]
const NAMES = ["ash", "asp", "bay", "birch", "cedar", "elm"]

const textOf = ({ below, pick }: Random) => Array.from({ length: 1 + below(6) }, () => pick(...WORDS)).join(" ")

const hostWordOf = ({ pick }: Random) => ({
  rank: pick(undefined, undefined, 100, 300),
  include: pick(undefined, undefined, undefined, ["a*", "b*", "many-*"]),
  exclude: pick(undefined, undefined, ["bay"], ["as*", "many-1*"])
})

/** Which registration of a name a skill is depends on the past, by design. */
const plain = (skills: ReadonlyArray<{ instance?: unknown }>) => skills.map(({ instance: _, ...skill }) => skill)

const answersOf = (skills: Skills, cwd: string, invoker: "model" | "user", query: string | undefined) =>
  Effect.gen(function* () {
    const { skills: winners, shadowed, diagnostics, providers, complete } = yield* skills.snapshot({ cwd })
    const open = yield* skills.list({ cwd, invoker })
    const hits = query === undefined ? [] : yield* skills.search(query, { cwd, invoker, limit: 1000 })
    const bodies = yield* Effect.forEach(open.slice(0, 3), ({ name }) =>
      Effect.map(skills.get(name, { cwd }), (s) => s.body)
    )
    return {
      ...{ winners: plain(winners), shadowed: plain(shadowed), open: plain(open), hits: plain(hits) },
      ...{ diagnostics, searched: providers.map(({ name, searched }) => [name, searched]), complete, bodies }
    }
  })

const CWDS = ["/one", "/two", "/three"]

/** A provider whose list a test edits. Frozen candidates are reused by the service, and others are checked each time. */
const sourceOf = (random: Random, name: string) => {
  const { below, pick } = random
  const [freezes, host] = [below(4) > 0, hostWordOf(random)]
  const bodies = new Map<string, string>()
  const make = (skillName = pick(...NAMES)) => {
    const locator = `${name}/${bodies.size}`
    bodies.set(locator, textOf(random))
    const candidate = {
      name: skillName,
      // An empty one is malformed.
      description: below(12) === 0 ? "" : textOf(random),
      locator,
      path: locator,
      rank: pick(undefined, undefined, 100, 300),
      modelInvocable: below(5) > 0,
      userInvocable: below(5) > 0
    }
    return {
      candidate: freezes ? Object.freeze(candidate) : candidate,
      onlyIn: pick(undefined, undefined, pick(...CWDS))
    }
  }
  const listed = Array.from({ length: below(6) }, () => make())
  const somewhere = () => below(listed.length + 1)
  const edit = (at: number) => listed[at] && listed.splice(at, 1, make(listed[at].candidate.name))
  const changes = [
    () => listed.splice(somewhere(), 0, make()),
    () => listed.splice(somewhere(), 0, make()),
    () => edit(somewhere()),
    () => edit(somewhere()),
    () => listed.splice(somewhere(), 1, make()),
    () => listed.splice(somewhere(), pick(1, 1, 80)),
    () => listed.splice(somewhere(), 0, ...listed.splice(somewhere(), 2)),
    () => listed.reverse(),
    () => listed.push(...listed.slice(0, 1)),
    // Enough to be sorted and merged whole.
    () => listed.length < 20 && listed.push(...Array.from({ length: 80 }, (_, at) => make(`many-${at}`)))
  ]
  const entry = (feed: Stream.Stream<void>) => ({
    ...host,
    name,
    layer: providerLayer({
      name,
      changes: feed,
      discover: ({ cwd }) =>
        Effect.sync(() => ({
          candidates: listed.flatMap(({ candidate, onlyIn = cwd }) => (onlyIn === cwd ? [candidate] : []))
        })),
      get: (locator) => Effect.succeed({ name: "any", description: "Any.", body: bodies.get(locator) ?? "" }),
      text: (locator) => Effect.succeed(bodies.get(locator) ?? ""),
      readResource: () => Effect.succeed(new Uint8Array())
    })
  })
  const rewrite = () => listed.splice(0, listed.length, ...Array.from({ length: 150 }, (_, at) => make(`many-${at}`)))
  return { name, entry, rewrite, change: () => pick(...changes)() }
}

/** A parent and its child, with a record of what each has, from which they can be built again. */
const familyOf = (random: Random) =>
  Effect.gen(function* () {
    const open = Effect.flatMap(serviceOf(), (parent) => Effect.map(childOf(parent), (child) => [parent, child]))
    const live = yield* open
    const held = []
    const add = (level: number, first, again, more = {}) =>
      Effect.map(hold(first(live[level])), (release) => {
        held.push({ level, again, release, ...more })
        return held.at(-1)
      })
    const addProvider = (level: number) =>
      Effect.gen(function* () {
        // A name comes back after its release, as another provider.
        const name = ["p", "q", "r", "s", "t"].find((each) => !held.some(({ source }) => source?.name === each))
        if (name === undefined) return
        const [source, events] = [sourceOf(random, name), yield* Queue.unbounded<void>()]
        const register = (feed) => (skills: Skills) => skills.registerProvider(source.entry(feed))
        const announce = Effect.zipRight(Queue.offer(events, undefined), settle)
        return yield* add(level, register(Stream.fromQueue(events)), register(Stream.never), { source, announce })
      })
    const addSkill = (level: number) => {
      const skill = { name: random.pick(...NAMES), description: textOf(random), body: textOf(random) }
      const register = (skills: Skills) => skills.register(skill)
      return add(level, register, register)
    }
    const afresh = Effect.tap(open, (fresh) => Effect.forEach(held, ({ level, again }) => again(fresh[level])))
    const check = (level: number, ...question: [string, "model" | "user", string | undefined]) =>
      Effect.gen(function* () {
        const patched = yield* answersOf(live[level], ...question)
        const fresh = yield* Effect.scoped(Effect.flatMap(afresh, (built) => answersOf(built[level], ...question)))
        // `toEqual` is slow, and only needed to show a difference.
        if (!isDeepStrictEqual(patched, fresh)) expect(patched).toStrictEqual(fresh)
        return patched
      })
    return { held, addProvider, addSkill, check }
  })

it.scoped.each(seeds(4))("answers after any changes as a new service does (seed %i)", (seed) =>
  Effect.gen(function* () {
    const random = randomOf(seed)
    const { below, pick } = random
    const { held, addProvider, addSkill, check } = yield* familyOf(random)
    const change = () => {
      const chosen = pick(...held.filter(({ source }) => source))
      chosen?.source.change()
      return chosen?.announce ?? Effect.void
    }
    const release = () => held.splice(below(held.length + 1), 1)[0]?.release ?? Effect.void
    const others = [release, release, () => addProvider(pick(0, 0, 1)), () => addSkill(pick(0, 1))]
    for (const level of [0, 0, 1]) yield* addProvider(level)
    let found = 0
    for (let round = 0; round < 30; round++) {
      for (let steps = 1 + below(3); steps > 0; steps--) yield* (below(3) > 0 ? change : pick(...others))()
      // One reader at a time, so that the others fall several changes behind.
      const query = below(4) > 0 ? textOf(random) : undefined
      found += (yield* check(pick(0, 1), pick(...CWDS), pick("model", "user"), query)).hits.length
    }
    expect(found).toBeGreaterThan(0)
  })
)

it.scoped("keeps the provider's order when it lists one frozen candidate twice", () =>
  Effect.gen(function* () {
    const [a, b] = ["a", "b"].map((path) => Object.freeze({ name: "ash", description: "Ash.", locator: path, path }))
    let candidates = []
    const [get, readResource] = [() => Effect.die("not read"), () => Effect.die("not read")]
    const skills = yield* serviceOf(
      providerLayer({ name: "p", discover: () => Effect.succeed({ candidates }), get, readResource })
    )
    for (candidates of [[a, b, a], [b, a], [a, b, a, b], [a], [b, a, a]]) {
      yield* skills.refresh
      const { skills: winners, shadowed } = yield* skills.snapshot()
      expect([...winners, ...shadowed].map(({ path }) => path)).toEqual(candidates.map(({ path }) => path))
    }
  })
)

it.scoped("answers as a new service does while the index drops the documents that nobody lists", () =>
  Effect.gen(function* () {
    const { addProvider, check } = yield* familyOf(randomOf(3))
    const { source, announce } = yield* addProvider(0)
    for (let round = 0; round < 8; round++) {
      source.rewrite()
      yield* announce
      for (const invoker of ["model", "user"] as const)
        expect((yield* check(round % 2, "/one", invoker, "tide kiln")).hits.length).toBeGreaterThan(10)
    }
  })
)

it.scopedLive.each(seeds(2))("answers after any changes to real files as a new service does (seed %i)", (seed) =>
  Effect.gen(function* () {
    const random = randomOf(seed)
    const { below, pick } = random
    const top = tempTree()
    const roots = ["home/.agents/skills", "one/.agents/skills", "two/.claude/skills", "team", "tenant"]
    const folder = () => join(pick(...roots), pick(...NAMES))
    const file = () => join(folder(), "SKILL.md")
    const text = () =>
      below(10) === 0
        ? "Broken."
        : `---\nname: ${pick(...NAMES)}\ndescription: ${textOf(random)}\n` +
          `disable-model-invocation: ${below(5) === 0}\n---\n${textOf(random)}\n`
    const existing = () => Array.from({ length: 8 }, file).find((path) => fs.existsSync(join(top, path))) ?? file()
    const changes = [
      () => writeTree(top, { [file()]: text() }),
      () => writeTree(top, { [existing()]: text() }),
      () => fs.appendFileSync(join(top, existing()), textOf(random)),
      () => fs.renameSync(join(writeTree(top, { saved: text() }), "saved"), join(top, existing())),
      () => fs.renameSync(join(top, existing(), ".."), join(top, folder())),
      () => fs.rmSync(join(top, existing(), ".."), { recursive: true })
    ]
    for (let count = 0; count < 15; count++) changes[0]()

    const team = hostWordOf(random)
    const open = (watch: boolean) =>
      Effect.gen(function* () {
        const parent = yield* serviceOf(FileSystemProvider.layerNode({ home: join(top, "home"), watch }), {
          ...team,
          layer: FileSystemProvider.layerNode({ roots: [join(top, "team")], watch })
        })
        return [parent, yield* childOf(parent, FileSystemProvider.layerNode({ roots: [join(top, "tenant")], watch }))]
      })
    const live = yield* open(true)
    let found = 0
    for (let round = 0; round < 8; round++) {
      // Some make no sense as the files stand, such as renaming onto a folder that exists.
      for (let steps = 1 + below(3); steps > 0; steps--) yield* Effect.ignore(Effect.try(pick(...changes)))
      const [invoker, query] = [pick("model" as const, "user" as const), textOf(random)]
      const ask = ([parent, child]: Array<Skills>) =>
        Effect.all([
          answersOf(parent, join(top, "one"), invoker, query),
          answersOf(child, join(top, "two"), invoker, query)
        ])
      const fresh = yield* Effect.scoped(Effect.flatMap(open(false), ask))
      // The events take a moment, in which a skill that is still listed may be gone.
      const patched = yield* Effect.repeat(Effect.merge(ask(live)), {
        until: (answers) => isDeepStrictEqual(answers, fresh),
        schedule: Schedule.passthrough(Schedule.upTo(Schedule.spaced("10 millis"), "10 seconds"))
      })
      expect(patched).toStrictEqual(fresh)
      found += fresh[1].hits.length
    }
    expect(found).toBeGreaterThan(0)
  })
)
